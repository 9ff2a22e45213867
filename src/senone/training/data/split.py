"""Keeps some speech out of training, to choose the decoder's weights and to measure errors."""

import itertools
from collections import Counter, defaultdict
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from senone.text.folding import fold
from senone.training.data.dataset import AlignedCorpus, Recording, recordings_of, seconds_of
from senone.training.recipe import Recipe

_LEAST_SPEAKERS = 5
_LEAST_UTTERANCES = 20
_LEAST_SHARED = 0.3
_MOST_SECONDS = 20 * 60


class Split(NamedTuple):
    """The transcribed speech, and the indices of the utterances that are not to be learnt from."""

    aligned: AlignedCorpus
    held_out: Sequence[int] = ()
    held_out_speakers: int = 0  # 0 if they are not whole speakers.
    mistranscribed: frozenset[int] = frozenset()

    @property
    def training(self) -> list[int]:
        return sorted(set(range(len(self.aligned))) - set(self.held_out) - self.mistranscribed)

    def recordings(self, indices: Sequence[int]) -> list[Recording]:
        return [self.aligned[index][0] for index in indices]

    def rejoined(self) -> Split:
        """For the last passes, which learn from the held-out speech too."""
        return self._replace(held_out=(), held_out_speakers=0)


def split_corpus(aligned: AlignedCorpus, recipe: Recipe, rng: np.random.Generator) -> Split:
    # A single pass is the finishing one, before which there is nothing to measure.
    share = 0 if recipe.finetune.passes == 1 else recipe.held_out
    return Split(aligned, *hold_out(recordings_of(aligned), share, rng))


def hold_out(
    recordings: Sequence[Recording], share: float, rng: np.random.Generator
) -> tuple[list[int], int]:
    """The indices to hold out, and how many speakers they are: 0 if they are not whole speakers."""
    if not share or len(recordings) < _LEAST_UTTERANCES:
        return [], 0
    wanted = min(share * seconds_of(recordings), _MOST_SECONDS * share / 0.1)
    by_speaker = defaultdict(list)
    for index, recording in enumerate(recordings):
        by_speaker[recording.speaker].append(index)

    def draw(groups: list[list[int]]) -> list[list[int]]:
        chosen, seconds = [], 0.0
        for group in (groups[index] for index in rng.permutation(len(groups))):
            length = seconds_of(recordings[index] for index in group)
            if seconds < wanted and seconds + length <= 2 * wanted:
                chosen.append(group)
                seconds += length
        return chosen

    everyone = Counter(fold(word) for recording in recordings for word in recording.words)

    def is_dispensable(group: list[int]) -> bool:
        """Folders are sometimes one to a word, and then no one else says what one holds."""
        theirs = Counter(fold(word) for index in group for word in recordings[index].words)
        shared = sum(count for word, count in theirs.items() if everyone[word] > count)
        return shared >= _LEAST_SHARED * theirs.total()

    named = [
        group for who, group in by_speaker.items() if who is not None and is_dispensable(group)
    ]
    speakers = draw(named) if len(named) >= _LEAST_SPEAKERS else []
    groups = speakers or draw([[index] for index in range(len(recordings))])
    held = sorted(itertools.chain(*groups))
    return (held, len(speakers)) if any(recordings[index].words for index in held) else ([], 0)
