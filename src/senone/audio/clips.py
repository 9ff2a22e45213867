"""Reads audio files, or parts of them, in blocks."""

import itertools
import logging
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from functools import lru_cache
from pathlib import Path
from typing import NamedTuple

from senone.audio.conversion import Converter, fitting_gain
from senone.audio.decoders import open_audio
from senone.audio.source import Block, Source
from senone.base.arrays import Ints
from senone.base.files import naming
from senone.errors import SenoneError

_log = logging.getLogger(__name__)

SUFFIXES = frozenset(
    f".{name}"
    for names in (
        "wav wave bwf w64 rf64 flac ogg oga opus spx sph nist aif aiff aifc au snd caf ape wv",
        "mp3 mp2 mpga m4a m4b aac ac3 wma amr awb dss mka weba",
        "mp4 m4v mov mkv webm avi wmv asf flv ogv mpg mpeg mts m2ts mxf 3gp 3g2 3ga",
    )
    for name in names.split()
)
_SLACK_SECONDS, _SLACK_SHARE = 1.0, 0.05  # Lengths in a list are often rounded.


class _Header(NamedTuple):
    rate: int
    seconds: float
    channels: int


@dataclass(frozen=True, slots=True)
class Clip:
    """An audio file, or the part of it that starts at `offset` and lasts `duration` seconds."""

    path: Path
    offset: float = 0.0
    duration: float | None = None
    channel: int | None = None  # From 0. Without one, they are mixed.
    listed_seconds: float | None = field(default=None, compare=False)  # Of the whole file.

    def measure(self) -> tuple[int, float]:
        """The sample rate and the length in seconds."""
        rate, seconds, _ = self._checked_header()
        left = seconds - self.offset
        return rate, round(left if self.duration is None else min(left, self.duration), 9)

    def channel_count(self) -> int:
        return _header(self.path, self._version()).channels

    @contextmanager
    def read(self, rate: int) -> Iterator[tuple[int, Iterator[Ints]]]:
        """Give the file's own rate, and its samples at `rate` in blocks of bounded size."""
        if self.offset or self.channel or self.listed_seconds is not None:
            self._checked_header()
        with open_audio(self.path) as source:
            gain = 1.0
            if source.is_deep:
                gain = fitting_gain(samples for _, samples in self._blocks(source))
            yield source.rate, _convert(self._blocks(source), rate, gain)

    def _blocks(self, source: Source) -> Iterator[Block]:
        seconds, wanted = 0.0, self.duration
        for rate, samples in source.blocks(self.offset, wanted):
            if wanted is not None:
                samples = samples[: round((wanted - seconds) * rate)]
            if self.channel is not None and samples.ndim > 1:
                samples = samples[:, min(self.channel, samples.shape[1] - 1)]
            yield Block(rate, samples)
            seconds += len(samples) / rate
            if wanted is not None and round((wanted - seconds) * rate) <= 0:
                break
        if source.damage:
            _warn_once(self.path, self._version(), f"{source.damage}. Going on with what was read")
        elif wanted is not None and wanted - seconds > _SLACK_SECONDS:
            end, listed = self.offset + seconds, self.offset + wanted
            _warn_once(self.path, self._version(), f"it ends at {end:.1f} s, not {listed:.1f} s")

    def _version(self) -> tuple[int, ...]:
        with naming(self.path, "read"):
            status = self.path.stat()
        return status.st_ino, status.st_size, status.st_mtime_ns

    def _checked_header(self) -> _Header:
        _, seconds, channels = header = _header(self.path, self._version())
        if self.channel is not None and self.channel >= channels:
            raise SenoneError(
                f"{self.path}: has {channels} channel(s), so none is number {self.channel}. "
                "Count them from 0."
            )
        if self.offset > seconds:
            raise SenoneError(f"{self.path}: ends before the offset {self.offset} s. Correct it.")
        listed = self.listed_seconds
        if listed is not None and seconds > listed * (1 + _SLACK_SHARE) + _SLACK_SECONDS:
            raise SenoneError(
                f"{self.path}: lasts {seconds:.1f} s, but is listed with a duration of {listed:g} s"
                " and no start. For its first part, add an offset of 0; for all, drop the duration."
            )
        return header


@lru_cache(maxsize=256)
def _header(path: Path, _version: object) -> _Header:
    """Kept, since finding the length of some formats takes a pass over the file."""
    with open_audio(path) as source:
        return _Header(source.rate, source.seconds(), source.channels)


def _convert(blocks: Iterable[Block], rate: int, gain: float) -> Iterator[Ints]:
    for source_rate, run in itertools.groupby(blocks, lambda block: block.rate):
        yield from Converter(source_rate, rate, gain).whole(samples for _, samples in run)


@lru_cache(maxsize=4096)
def _warn_once(path: Path, _version: object, message: str) -> None:
    """A file is read several times over, and so is each of its parts."""
    _log.warning("%s: %s.", path, message)
