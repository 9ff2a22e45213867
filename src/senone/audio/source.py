"""What a decoder gives of an open audio file."""

from collections.abc import Iterator
from typing import Any, NamedTuple, Protocol

from numpy.typing import NDArray


class Block(NamedTuple):
    rate: int  # It can change within a file that was joined from several.
    samples: NDArray[Any]  # (time,) or (time, channels)


class Source(Protocol):
    rate: int
    channels: int
    is_deep: bool  # Whether its samples may be too faint, or too large, for 16 bits.
    damage: str | None  # What is wrong with the file, as far as it has been read.

    def seconds(self) -> float: ...

    def blocks(self, start: float, duration: float | None) -> Iterator[Block]:
        """From `start` seconds. It may give more than `duration`."""


def ends_early(seconds: float, stated: float) -> str:
    return f"it ends at {seconds:.1f} s, where its header says {stated:.1f} s"
