"""How often each pronunciation, and a pause, is heard in the aligned corpus."""

import math
from collections import Counter

from senone.hmm.phones import SILENCE
from senone.lexicon.lexicon import Lexicon
from senone.text.folding import fold
from senone.training.data.dataset import AlignedCorpus


def weigh_variants(lexicon: Lexicon, phones: tuple[str, ...], aligned: AlignedCorpus) -> Lexicon:
    """Give each variant a cost, by add-one counts, against its word's commonest."""
    heard = Counter(
        (fold(word), tuple(phones[phone] for phone in spoken))
        for recording, alignment in aligned
        for word, spoken in zip(recording.words, alignment.pronunciations(), strict=True)
    )
    costs = {}
    for word in {word for word, _ in heard} & lexicon.entries.keys():
        counts = {variant: heard[word, variant] + 1 for variant in lexicon.entries[word]}
        for variant, count in counts.items():
            costs[word, variant] = round(math.log(max(counts.values()) / count), 2)
    return Lexicon.of(lexicon.entries, costs)


def pause_probability(aligned: AlignedCorpus) -> float:
    """Of a pause at each place where there may be one: around and between words."""
    pauses = sum(int((alignment.phones == SILENCE).sum()) for _, alignment in aligned)
    places = sum(len(recording.words) + 1 for recording, _ in aligned)
    return min(max(round(pauses / places, 3), 0.05), 0.95)
