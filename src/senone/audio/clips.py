"""Reads audio files, or parts of them, in blocks."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import soundfile

from senone.audio.conversion import BLOCK, Converter, check_rate, fitting_gain
from senone.base.arrays import Ints
from senone.base.files import naming
from senone.errors import SenoneError

# Codecs that we lack are listed too, so that such files are reported and not overlooked.
SUFFIXES = frozenset(
    f".{name}"
    for names in (
        "wav wave w64 rf64 flac ogg oga opus mp3 sph nist aif aiff aifc au caf",
        "m4a mp4 aac wma amr webm 3gp",
    )
    for name in names.split()
)
_LONGEST_HEADER = 1 << 13
_UNKNOWN_LENGTH = 1 << 48


@dataclass(frozen=True)
class Clip:
    """An audio file, or the part of it that starts at `offset` and lasts `duration` seconds."""

    path: Path
    offset: float = 0.0
    duration: float | None = None

    def measure(self) -> tuple[int, float]:
        """The sample rate and the length in seconds."""
        with self._open() as (file, frames):
            if frames > _UNKNOWN_LENGTH:  # As in FLAC that was encoded from a pipe.
                frames = sum(map(len, _read_blocks(file, frames, "int16")))
            return file.samplerate, frames / file.samplerate

    @contextmanager
    def read(self, rate: int) -> Iterator[tuple[int, Iterator[Ints]]]:
        """Give the file's own rate, and its samples at `rate` in blocks of bounded size."""
        with self._open() as (file, frames):
            if (file.subtype, file.channels, file.samplerate) == ("PCM_16", 1, rate):
                yield rate, _read_blocks(file, frames, "int16")
                return
            gain = 1.0
            if file.subtype in ("FLOAT", "DOUBLE", "PCM_24", "PCM_32"):
                with self._open() as (second, _):
                    gain = fitting_gain(_read_blocks(second, frames, "float32"))
            blocks = _read_blocks(file, frames, "float32")
            yield file.samplerate, Converter(file.samplerate, rate, gain).whole(blocks)

    @contextmanager
    def _open(self) -> Iterator[tuple[Any, int]]:
        with naming(self.path, "read"):
            handle = self.path.open("rb", buffering=0)
        with handle:
            try:
                # By descriptor, so that the content and not the extension decides the format.
                with _ForwardFile(handle.fileno(), closefd=False) as file:
                    check_rate(file.samplerate, str(self.path))
                    if not file.frames and os.fstat(handle.fileno()).st_size > _LONGEST_HEADER:
                        raise SenoneError(
                            f"{self.path}: its header says that it is empty, as when recording "
                            "was cut off. Repair it: ffmpeg -ignore_length 1 -i FILE FIXED.wav"
                        )
                    yield file, self._seek(file)
            except soundfile.LibsndfileError as error:
                raise SenoneError(
                    f"{self.path}: cannot read it as audio ({error.error_string.rstrip('.')}). "
                    "If it plays elsewhere, convert it: ffmpeg -i FILE FILE.wav"
                ) from None

    def _seek(self, file: Any) -> int:
        start = round(self.offset * file.samplerate)
        if start > file.frames:
            raise SenoneError(f"{self.path}: ends before the offset {self.offset} s. Correct it.")
        if start:
            file.seek(start)
        left = int(file.frames - start)
        return left if self.duration is None else min(left, round(self.duration * file.samplerate))


class _ForwardFile(soundfile.SoundFile):  # type: ignore[misc]
    def seekable(self) -> bool:
        # Otherwise soundfile seeks after each read, which restarts an MP3 decoder in mid-stream.
        return False


def _read_blocks(file: Any, frames: int, dtype: str) -> Iterator[Any]:
    while frames > 0 and len(block := file.read(min(frames, BLOCK), dtype=dtype)):
        frames -= len(block)
        yield block
