"""Settling how the numbers in transcripts were said."""

import dataclasses

from senone.corpus import read_corpus
from senone.lexicon.file import read_lexicon
from senone.training.data.store import FrameStore
from senone.training.inputs import Inputs
from senone.training.prepare import prepare
from senone.training.recipe import FilterSettings
from senone.training.run import Run
from senone.training.supervision.align import align
from senone.training.transfer import FROM_NOTHING

NAMES = ("ZERO", "ONE", "TWO", "THREE", "FOUR", "FIVE", "SIX", "SEVEN", "EIGHT", "NINE")
WRITTEN = {name: str(digit) for digit, name in enumerate(NAMES)} | {"ENTER": "enter "}


def test_the_audio_chooses_how_digits_were_said_from_a_flat_start(data):
    """These speakers say numbers a digit at a time, which is not the usual reading."""
    corpus = read_corpus(data / "an4" / "train.jsonl")
    takes = [u for u in corpus if set(u.text.split()) <= WRITTEN.keys()]
    written = [
        dataclasses.replace(u, text="".join(map(WRITTEN.get, u.text.split()))) for u in takes
    ]
    assert sum(len(u.text) > 3 for u in written) > 100
    inputs = Inputs(written, read_lexicon(data / "english" / "cmudict.dict"), language="en")
    with FrameStore.temporary() as store, Run().seeded() as run:
        aligned = align(prepare(inputs, FROM_NOTHING, FilterSettings(), store, run), None, run)
    heard = {recording.name: " ".join(recording.words).upper() for recording, _ in aligned}
    assert sum(heard[u.place] == u.text for u in takes) > 0.95 * len(takes)
