"""Keeps the corpus's frames on disk, so that memory does not grow with its audio."""

import os
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from typing import IO, Any

import numpy as np

from senone.base.arrays import Ints
from senone.base.files import naming

_ON_DISK = "/var/tmp"  # Many systems keep /tmp in memory.


class StoredFrames:
    """Log-mel frames that can be counted and sliced without reading them. `np.asarray` reads."""

    def __init__(self, file: IO[bytes], offsets: range) -> None:
        self._file = file
        self._offsets = offsets  # Of each frame, in bytes.

    def __len__(self) -> int:
        return len(self._offsets)

    def __getitem__(self, part: slice) -> StoredFrames:
        return StoredFrames(self._file, self._offsets[part])

    def __array__(self, dtype: Any = None, copy: bool | None = None) -> Ints:
        shape = len(self), self._offsets.step // 2
        if not len(self):
            return np.zeros(shape, np.int16)
        # Copied, because a job scheduler counts mapped pages as ours while they are mapped.
        return np.array(np.memmap(self._file, np.int16, "r", self._offsets.start, shape), dtype)


Frames = Ints | StoredFrames


class FrameStore:
    def __init__(self, file: IO[bytes]) -> None:
        self._file = file
        self._size = 0

    @staticmethod
    @contextmanager
    def temporary() -> Iterator[FrameStore]:
        usual = "TMPDIR" in os.environ or not os.access(_ON_DISK, os.W_OK)
        with tempfile.TemporaryFile(dir=None if usual else _ON_DISK) as file:
            yield FrameStore(file)

    def add(self, frames: Ints) -> StoredFrames:
        """`frames` is int16, of shape (frames, bands)."""
        with naming("The temporary folder (TMPDIR)", "write to"):
            self._file.write(frames.tobytes())
            self._file.flush()
        start, self._size = self._size, self._size + frames.nbytes
        return StoredFrames(self._file, range(start, self._size, 2 * frames.shape[1]))
