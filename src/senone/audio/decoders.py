"""Chooses a file's decoder: libsndfile where that reads all of it, and otherwise FFmpeg."""

import mmap
import os
from collections.abc import Iterator
from contextlib import closing, contextmanager, suppress
from functools import lru_cache
from pathlib import Path
from typing import BinaryIO

from soundfile import LibsndfileError

from senone.audio.conversion import check_rate
from senone.audio.pcm import runs_past_its_header
from senone.audio.sndfile import SndfileSource
from senone.audio.source import Block, Source
from senone.base.files import naming
from senone.errors import SenoneError

_OGG_PAGE, _BEGINS_STREAM = b"OggS\0", b"\2"


@contextmanager
def open_audio(path: Path) -> Iterator[Source]:
    with naming(path, "read"):
        handle = path.open("rb", buffering=0)
    with handle:
        quick, links = _open_with_sndfile(handle, path), tuple[int, ...]()
        is_stale = (not quick or quick.may_run_on) and _is_stale(path)
        if quick:
            with closing(quick):
                if quick.container == "OGG":
                    links = _ogg_links(path, os.fstat(handle.fileno()).st_mtime_ns)
                if quick.has_length and not (quick.is_mpeg or links or is_stale):
                    check_rate(quick.rate, str(path))
                    yield _WithRescue(quick, path)
                    return
    with _open_with_ffmpeg(path, links, is_stale) as source:
        if is_stale:
            source.damage = "it goes on past the length that its header says"
        yield source


def _is_stale(path: Path) -> bool:
    with path.open("rb") as file:
        return runs_past_its_header(file)


def _open_with_sndfile(handle: BinaryIO, path: Path) -> SndfileSource | None:
    # libsndfile's MP3 decoder writes to standard error as soon as it opens a file.
    if path.suffix.lower() != ".mp3":
        with suppress(LibsndfileError):
            return SndfileSource(handle)
    return None


@contextmanager
def _open_with_ffmpeg(
    path: Path, links: tuple[int, ...] = (), past_header: bool = False
) -> Iterator[Source]:
    from senone.audio.ffmpeg import FfmpegSource, UndecodableError

    try:
        source = FfmpegSource(path, links, past_header)
        check_rate(source.rate, str(path))
        yield source
    except UndecodableError as error:
        raise SenoneError(
            f"{path}: cannot read it as audio ({error}). If it plays elsewhere, convert it: "
            "ffmpeg -i FILE FILE.wav"
        ) from None


class _WithRescue:
    """libsndfile gives up at a damaged or missing frame. FFmpeg reads on from there."""

    def __init__(self, source: SndfileSource, path: Path) -> None:
        self._source, self._path = source, path
        self.rate, self.channels, self.is_deep = source.rate, source.channels, source.is_deep
        self.seconds, self.damage = source.seconds, source.damage

    def blocks(self, start: float, duration: float | None) -> Iterator[Block]:
        try:
            for block in self._source.blocks(start, duration):
                yield block
                start += len(block.samples) / block.rate
            self.damage = self._source.damage
        except LibsndfileError:
            self.damage = f"it is damaged, or cut off, after {start:.1f} s"
            with _open_with_ffmpeg(self._path) as rescuer:
                yield from rescuer.blocks(start, None)
                self.damage = rescuer.damage or self.damage


@lru_cache(maxsize=64)
def _ogg_links(path: Path, _version: int) -> tuple[int, ...]:
    """Where each stream of a chained file begins; nothing for a plain one.

    libsndfile reads only the first, and gives no sign that there are more.
    """
    with path.open("rb") as file, mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ) as data:
        links, last = [0], 0
        while (at := data.find(_OGG_PAGE + _BEGINS_STREAM, last + 1)) > 0:
            # Streams that play together, as in a video, begin on successive pages.
            links += [at] * (data.rfind(_OGG_PAGE, 0, at) != last)
            last = at
    return tuple(links) if len(links) > 1 else ()
