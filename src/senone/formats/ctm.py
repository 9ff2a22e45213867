"""NIST's CTM format: a line for each timed word."""

from collections.abc import Iterable, Iterator
from typing import NamedTuple


class CtmLine(NamedTuple):
    """These sort as sclite needs them. Fields cannot hold spaces."""

    recording: str
    channel: str
    start: float
    end: float
    token: str
    confidence: float

    def __str__(self) -> str:
        times = f"{self.start:.2f} {self.end - self.start:.2f}"
        return f"{self.recording} {self.channel} {times} {self.token} {self.confidence:.3f}\n"


def ctm_field(text: str) -> str:
    return "_".join(text.split())


def ctm_lines(
    waveform: tuple[str, str], items: Iterable[tuple[str, float, float, float]], offset: float
) -> Iterator[CtmLine]:
    """`waveform` is a file's id and channel. An item is a label, its times and a confidence."""
    for label, start, end, confidence in items:
        yield CtmLine(*waveform, start + offset, end + offset, ctm_field(label), confidence)
