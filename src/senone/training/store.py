"""Keeps the corpus's frames on disk, so that memory does not grow with its audio."""

import mmap
import os
import tempfile
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from typing import IO

import numpy as np

from senone.arrays import Ints
from senone.features import BANDS
from senone.files import naming

_SECONDS_RESIDENT = 0.05
_ON_DISK = "/var/tmp"  # Many systems keep /tmp in memory.


class FrameStore:
    def __init__(self, file: IO[bytes], rate: int) -> None:
        self.rate = rate
        self._file = file
        self._edges = [0]
        self._maps: list[mmap.mmap] = []

    @staticmethod
    @contextmanager
    def temporary(rate: int) -> Iterator["FrameStore"]:
        usual = "TMPDIR" in os.environ or not os.access(_ON_DISK, os.W_OK)
        with tempfile.TemporaryFile(dir=None if usual else _ON_DISK) as file:
            store, closed = FrameStore(file, rate), threading.Event()
            if hasattr(mmap, "MADV_DONTNEED"):
                threading.Thread(target=store._release_pages, args=[closed], daemon=True).start()
            try:
                yield store
            finally:
                closed.set()

    def add(self, frames: Ints) -> None:
        with naming("The temporary folder (TMPDIR)", "write to"):
            self._file.write(frames.tobytes())
            self._file.flush()
        self._edges.append(self._edges[-1] + len(frames))

    def take(self) -> list[Ints]:
        """Those added since the last call, mapped into memory."""
        edges, self._edges = self._edges, self._edges[-1:]
        if len(edges) == 1:
            return []
        self._maps.append(mmap.mmap(self._file.fileno(), 0, access=mmap.ACCESS_READ))
        frames: Ints = np.frombuffer(self._maps[-1], np.int16).reshape(-1, BANDS[self.rate])
        return np.split(frames, edges)[1:-1]

    def _release_pages(self, closed: threading.Event) -> None:
        """Hand them back to the system's cache, or a job scheduler would count them as ours."""
        while not closed.wait(_SECONDS_RESIDENT):
            for mapped in self._maps:
                mapped.madvise(mmap.MADV_DONTNEED)
