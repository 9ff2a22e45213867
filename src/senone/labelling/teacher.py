"""What labelling needs of a recogniser."""

from collections.abc import Sequence
from typing import Protocol

from senone.base.arrays import Ints
from senone.base.parallel import each, results
from senone.decoding.recognizer import Recognizer
from senone.formats.transcript import Transcript


class Teacher(Protocol):
    sample_rate: int
    batch_size: int

    def __call__(self, pieces: Sequence[Ints]) -> list[Transcript]:
        """Each piece is int16 samples, and at most 25 s long."""


class OwnTeacher:
    batch_size = 32  # Enough to keep every core busy.

    def __init__(self, recognizer: Recognizer) -> None:
        self.sample_rate = recognizer.model.front_end.sample_rate
        self._recognizer = recognizer

    def __call__(self, pieces: Sequence[Ints]) -> list[Transcript]:
        return list(results(each(self._recognizer.transcribe, pieces)))
