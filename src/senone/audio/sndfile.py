"""Reads WAV, FLAC and the like with libsndfile, which starts far sooner than FFmpeg."""

import re
from collections.abc import Iterator
from pathlib import Path
from typing import BinaryIO

import soundfile

from senone.audio.conversion import BLOCK
from senone.audio.pcm import UNKNOWN_SIZE
from senone.audio.source import Block, ends_early

_UNKNOWN_LENGTH = 1 << 48
# libsndfile makes do with what a file holds, and says so only in its log.
_TOO_SHORT = re.compile(r"(?:data|SSND|Data Size|riff|Riff size) *: (\d+) \(should be (\d+)\)")
_ENDS_CLEANLY = re.compile(r"data : \d+\nEnd\n$")
_SPHERE_LENGTH = re.compile(rb"sample_count -i (\d+)")


class _ForwardFile(soundfile.SoundFile):  # type: ignore[misc]
    def seekable(self) -> bool:
        # Otherwise soundfile seeks after each read, which restarts a decoder in mid-stream.
        return False


class SndfileSource:
    """Raises `soundfile.LibsndfileError` for what it cannot read."""

    def __init__(self, handle: BinaryIO) -> None:
        # By descriptor, so that the content and not the extension decides the format.
        self._file = file = _ForwardFile(handle.fileno(), closefd=False)
        self.container, subtype, log = file.format, file.subtype, file.extra_info
        self._frames: int = file.frames
        self.rate: int = file.samplerate
        self.channels: int = file.channels
        self.is_mpeg: bool = subtype.startswith("MPEG")
        self.is_deep: bool = subtype in ("FLOAT", "DOUBLE", "PCM_24", "PCM_32")
        self.has_length = self._frames < _UNKNOWN_LENGTH
        self.may_run_on = self.container.startswith("WAV") and not _ENDS_CLEANLY.search(log[-40:])
        self._dtype = "int16" if (subtype, self.channels) == ("PCM_16", 1) else "float32"
        self._is_at_start = True
        self.damage = self._shortfall(log, handle)

    def _shortfall(self, log: str, handle: BinaryIO) -> str | None:
        stated = present = 0
        if "should be" in log and (found := _TOO_SHORT.findall(log)):
            stated, present = map(int, found[-1])
        elif self.container == "NIST":
            with Path(handle.name).open("rb") as again:
                count = _SPHERE_LENGTH.search(again.read(1024))
            stated, present = int(count[1]) if count else 0, self._frames
        elif "lacks an end-of-stream bit" in log and "Junk after the last page" in log:
            return f"it is cut off at {self.seconds():.1f} s"
        if not 1.001 * present < stated < UNKNOWN_SIZE:
            return None
        return ends_early(self.seconds(), self.seconds() * stated / max(present, 1))

    def close(self) -> None:
        self._file.close()

    def seconds(self) -> float:
        return self._frames / self.rate

    def blocks(self, start: float, duration: float | None) -> Iterator[Block]:
        file, position = self._file, round(start * self.rate)
        if position or not self._is_at_start:
            file.seek(position)
        self._is_at_start = False
        end = self._frames
        if duration is not None:
            end = min(end, position + round(duration * self.rate))
        while position < end:
            if not len(samples := file.read(min(end - position, BLOCK), dtype=self._dtype)):
                self.damage = ends_early(position / self.rate, self.seconds())
                return
            position += len(samples)
            yield Block(self.rate, samples)
