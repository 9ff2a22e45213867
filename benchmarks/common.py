"""What the benchmarks share: the corpora, and how tables are printed."""

from contextlib import contextmanager
from pathlib import Path

import numpy as np

from senone.corpus import read_corpus
from senone.lexicon.file import read_lexicon
from senone.lm import read_lm

# The manifests to train on and to score, the lexicon and the language model.
CORPORA = {
    "an4": ("an4/train.jsonl", "an4/test.jsonl", "an4/an4.dic", "an4/an4.arpa"),
    "librispeech": (
        "librispeech/train.jsonl",
        "librispeech/dev.jsonl",
        "english/cmudict.dict",
        "english/english.arpa.gz",
    ),
}


def corpus(data: Path, name: str):
    """The inputs of training, and the manifest to score."""
    from senone.training.inputs import Inputs

    train, test, lexicon, lm = (data / path for path in CORPORA[name])
    return Inputs(read_corpus(train), read_lexicon(lexicon), read_lm(lm)), test


@contextmanager
def aligned(inputs, seed=0):
    """Reads and aligns once. Gives the data, its alignments, and a function that trains on them."""
    from senone.training.data.store import FrameStore
    from senone.training.pipeline import train_aligned
    from senone.training.prepare import prepare
    from senone.training.recipe import FilterSettings
    from senone.training.run import Run
    from senone.training.supervision.align import align
    from senone.training.transfer import FROM_NOTHING

    def train(recipe, seed=seed):
        return train_aligned(data, alignments, FROM_NOTHING, recipe, Run(seed))

    with FrameStore.temporary() as store:
        with Run(seed).seeded() as run:
            data = prepare(inputs, FROM_NOTHING, FilterSettings(), store, run)
            alignments = align(data, None, run)
        yield data, alignments, train


def header(*cells):
    row(*cells)
    row(*["---"] * len(cells))


def row(*cells):
    print("|", " | ".join(map(str, cells)), "|", flush=True)


def read_samples(clip, rate=16000):
    with clip.read(rate) as (_, blocks):
        return np.concatenate([np.zeros(0, np.int16), *blocks])
