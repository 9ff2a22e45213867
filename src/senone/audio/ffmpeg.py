"""Reads MP3, M4A, WebM, chained Ogg and the sound of videos with FFmpeg's decoders."""

import io
import itertools
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any, BinaryIO

import av
import numpy as np

from senone.audio.conversion import BLOCK
from senone.audio.source import Block, ends_early

# Playlists and the like are left out: they would have FFmpeg open other files, or the network.
_CONTAINERS = (
    "aac,ac3,aiff,amr,ape,asf,au,avi,caf,dss,eac3,flac,flv,matroska,mov,mp3,mpeg,mpegts,mxf,"
    "nistsphere,ogg,rm,w64,wav,wv"
)
_STATE_THEIR_LENGTH = ("mov", "matroska", "flac", "avi", "asf")
_RUN_UP_SECONDS = 0.5  # After a seek, a decoder needs some frames to settle.
_LEAST_GAP, _MOST_GAP = 0.1, 600.0  # Less is a rounded time stamp, and more a damaged one.
_SLACK_SECONDS = 0.3


class UndecodableError(Exception):
    pass


class FfmpegSource:
    """`links` are where the streams of a chained Ogg file begin, in bytes.

    With `past_header`, a WAV file is read to its end, whatever its header says.
    """

    def __init__(self, path: Path, links: Sequence[int] = (), past_header: bool = False):
        self._path = path
        self._links = links
        self._options = {"format_whitelist": _CONTAINERS}
        self._options |= {"ignore_length": "1"} if past_header else {}
        self.damage: str | None = None
        with self._opened(next(self._streams())) as (container, stream):
            if (frame := next(self._frames(container, stream), None)) is None:
                raise UndecodableError("none of it can be decoded")
            if (tracks := len(container.streams.audio)) > 1:
                self.damage = f"it has {tracks} sound tracks, and only the main one is read"
        self.rate: int = frame.sample_rate
        self.channels: int = frame.layout.nb_channels
        is_lossless = stream.codec_context.name.startswith(("pcm", "flac", "alac"))
        self.is_deep: bool = is_lossless and frame.format.bits > 16

    def seconds(self) -> float:
        """From the packets, since a header may be missing, or be of the first part alone."""
        seconds = 0.0
        for data in self._streams():
            with self._opened(data) as (container, stream):
                end = None
                with suppress(av.FFmpegError):
                    for packet in container.demux(stream):
                        end = (end or 0 if packet.pts is None else packet.pts) + (
                            packet.duration or 0
                        )
                seconds += max(float((end or 0) * stream.time_base) - _origin(container), 0)
        return seconds

    def blocks(self, start: float, duration: float | None) -> Iterator[Block]:
        pending, size = list[Any](), 0
        for (rate, _), run in itertools.groupby(
            self._arrays(start), lambda block: (block.rate, block.samples.shape[1])
        ):
            wanted = BLOCK if duration is None else min(BLOCK, duration * rate)
            for _, samples in run:
                pending.append(samples)
                if (size := size + len(samples)) >= wanted:
                    yield Block(rate, np.concatenate(pending))
                    pending, size = [], 0
            if pending:
                yield Block(rate, np.concatenate(pending))
                pending, size = [], 0

    def _arrays(self, start: float) -> Iterator[Block]:
        """Times are the container's, so silence fills any place where it has no sound."""
        now = 0.0
        for data in self._streams():
            with self._opened(data) as (container, stream):
                origin, is_first = _origin(container) - now, True
                if sought := start > 2 * _RUN_UP_SECONDS and not self._links:
                    target = (origin + start - _RUN_UP_SECONDS) / stream.time_base
                    container.seek(round(target), stream=stream)
                for frame in self._frames(container, stream):
                    rate, samples = frame.sample_rate, _samples(frame)
                    time = now if frame.time is None else frame.time - origin
                    if is_first and sought:
                        now = min(time, start)
                    if _LEAST_GAP < time - now < _MOST_GAP:
                        skipped = max(start - now, 0)
                        for first in range(round(skipped * rate), round((time - now) * rate), rate):
                            length = min(rate, round((time - now) * rate) - first)
                            yield Block(rate, np.zeros((length, samples.shape[1]), np.float32))
                        now = time
                    if len(kept := samples[max(round((start - now) * rate), 0) :]):
                        yield Block(rate, kept)
                    now, is_first = now + len(samples) / rate, False
                if (
                    not is_first
                    and now < (stated := _stated_seconds(container, stream)) - _SLACK_SECONDS
                ):
                    self.damage = ends_early(now, stated)

    def _frames(self, container: Any, stream: Any) -> Iterator[Any]:
        """Tags between joined files are bad packets too, so only a run of those is damage."""
        bad_packets = 0
        try:
            for packet in container.demux(stream):
                try:
                    yield from packet.decode()
                    bad_packets = 0
                except av.FFmpegError:
                    if (bad_packets := bad_packets + 1) > 2:
                        self.damage = "some of it cannot be decoded"
        except av.FFmpegError as error:
            self.damage = f"its end cannot be decoded ({error.strerror})"

    def _streams(self) -> Iterator[str | BinaryIO]:
        """FFmpeg stops at a link of another rate or codec, so each is opened apart."""
        if not self._links:
            yield f"file:{self._path}"  # Or a colon in its name would name a protocol.
        for first, end in itertools.zip_longest(self._links, self._links[1:]):
            with self._path.open("rb") as file:
                file.seek(first)
                link = file.read(end and end - first)
            yield io.BytesIO(link)

    @contextmanager
    def _opened(self, data: str | BinaryIO) -> Iterator[tuple[Any, Any]]:
        try:
            with av.open(data, "r", container_options=self._options) as container:
                if not container.streams.audio:
                    raise UndecodableError("it has no sound track")
                yield container, container.streams.best("audio") or container.streams.audio[0]
        except av.FFmpegError as error:
            raise UndecodableError(error.strerror) from None


def _origin(container: Any) -> float:
    return float(container.start_time or 0) / av.time_base


def _stated_seconds(container: Any, stream: Any) -> float:
    """0 where FFmpeg only estimates it. An MP3 that starts with a delay has a header."""
    name = container.format.name
    if not (name.startswith(_STATE_THEIR_LENGTH) or (name == "mp3" and stream.start_time)):
        return 0
    if stream.duration:
        return float(stream.duration * stream.time_base)
    return float(container.duration or 0) / av.time_base if len(container.streams) == 1 else 0


def _samples(frame: Any) -> Any:
    """Floats of shape (time, channels)."""
    array = frame.to_ndarray()
    array = array.T if frame.format.is_planar else array.reshape(frame.samples, -1)
    if array.dtype.kind == "f":
        return array.astype(np.float32, copy=False)
    half = np.float32(1 << 8 * array.itemsize - 1)
    return array.astype(np.float32) / half - np.float32(array.dtype.kind == "u")
