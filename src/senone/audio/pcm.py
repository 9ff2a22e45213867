"""Samples that arrive as bytes, from a pipe or a socket, where nothing can be read twice."""

import itertools
import logging
import re
import struct
from collections.abc import Iterator
from io import BufferedReader
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from senone.errors import SenoneError

_log = logging.getLogger(__name__)

MAX_CHANNELS = 64
_BLOCK = 1 << 16
_MAX_HEADER = 1 << 24
UNKNOWN_SIZE = 0x7FFF0000  # From here up: what programs write when they cannot go back.
_INTEGER, _FLOAT, _EXTENSIBLE = 1, 3, 0xFFFE
# Other containers, and the start of bare MP3, whose first frame is empty.
_OTHER = re.compile(
    rb"fLaC|OggS|ID3[\2-\4]|FORM|NIST|\.snd|RF64|RIFX|caff|\x1aE\xdf\xa3|\0\0\0.ftyp"
    rb"|\xff[\xe2\xe3\xf1-\xf3\xf9-\xfb][\x10-\xef].\0\0\0\0",
    re.DOTALL,
)
_TAG_OR_CHUNK = re.compile(rb"TAG|ID3|APETAGEX|(?!RIFF)[A-Za-z_][\w ]{3}.{3}[\0-\3]", re.DOTALL)
_LEAST_EXCESS = 2048  # Fewer bytes after the samples are only padding.


class Pcm(NamedTuple):
    """Little-endian, with channels interleaved. As in WAV, one-byte samples are unsigned."""

    rate: int
    width: int = 2
    channels: int = 1
    is_float: bool = False


class PcmDecoder:
    """Takes any number of bytes at a time, and gives whole frames."""

    def __init__(self, pcm: Pcm) -> None:
        widths = (4, 8) if pcm.is_float else (1, 2, 3, 4)
        if pcm.width not in widths or not 1 <= pcm.channels <= MAX_CHANNELS:
            raise SenoneError(
                f"Cannot read {pcm.channels} channel(s) of {pcm.width}-byte samples. "
                "Send 16-bit mono."
            )
        self._pcm = pcm
        self._spare = b""

    def push(self, data: bytes | bytearray | memoryview) -> NDArray[Any]:
        _, width, channels, is_float = self._pcm
        data = self._spare + data
        whole = len(data) - len(data) % (width * channels)
        data, self._spare = data[:whole], data[whole:]
        samples: NDArray[Any]
        if is_float or width in (2, 4):
            samples = np.frombuffer(data, f"<{'f' if is_float else 'i'}{width}")
        else:
            padded = np.zeros((whole // width, 4), np.uint8)
            padded[:, -width:] = np.frombuffer(data, np.uint8).reshape(-1, width)
            padded[:, -1] ^= 0x80 * (width == 1)
            samples = padded.view("<i4").ravel()
        return samples if channels == 1 else samples.reshape(-1, channels)


def read_pipe(pipe: BufferedReader, raw_rate: int) -> tuple[int, Iterator[NDArray[Any]]]:
    """The rate and the samples of WAV, or else of raw 16-bit mono, given as soon as they come."""
    start = pipe.read(12)
    is_wav = start.startswith(b"RIFF")
    if _OTHER.match(start):
        raise SenoneError(
            "Standard input holds neither WAV nor raw samples. Name the file instead, or convert "
            "it: ffmpeg -i FILE -f wav - | senone ..."
        )
    pcm, size = _wav_header(pipe) if is_wav else (Pcm(raw_rate), 0)

    data = _wav_data(pipe, size) if is_wav else itertools.chain([start], _until_end(pipe))
    return pcm.rate, map(PcmDecoder(pcm).push, data)


def runs_past_its_header(wav: BufferedReader) -> bool:
    """As a file does whose recorder was stopped before it could write the length."""
    try:
        if wav.read(12)[:4] != b"RIFF":
            return False
        _, size = _wav_header(wav)
    except SenoneError:
        return False
    wav.seek(size + size % 2, 1)
    return size < UNKNOWN_SIZE and _are_samples(wav.read(_LEAST_EXCESS))


def _are_samples(excess: bytes) -> bool:
    """Of the bytes that follow where a WAV header says that the samples end."""
    is_tag = _TAG_OR_CHUNK.match(excess) or (excess[:1] == b"\0" and _TAG_OR_CHUNK.match(excess, 1))
    return len(excess) == _LEAST_EXCESS and not is_tag


def _until_end(pipe: BufferedReader) -> Iterator[bytes]:
    return iter(lambda: pipe.read1(_BLOCK), b"")


def _wav_data(pipe: BufferedReader, size: int) -> Iterator[bytes]:
    if 0 < size < UNKNOWN_SIZE:
        while size and (block := pipe.read1(min(size, _BLOCK))):
            size -= len(block)
            yield block
        if size:
            _log.warning("Standard input ends %s bytes before its header says.", f"{size:,}")
        if not _are_samples(excess := pipe.read(_LEAST_EXCESS)):
            return
        yield excess
    yield from _until_end(pipe)


def _wav_header(pipe: BufferedReader) -> tuple[Pcm, int]:
    pcm = None
    while len(head := pipe.read(8)) == 8:
        name, size = struct.unpack("<4sI", head)
        if name == b"data" and pcm:
            return pcm, size
        body = pipe.read(min(size + size % 2, _MAX_HEADER))
        if name == b"fmt " and len(body) >= 16:
            coding, channels, rate, _, _, bits = struct.unpack_from("<HHIIHH", body)
            coding = int.from_bytes(body[24:26], "little") if coding == _EXTENSIBLE else coding
            if coding in (_INTEGER, _FLOAT):
                pcm = Pcm(rate, -(-bits // 8), channels, coding == _FLOAT)
    raise SenoneError(
        "Standard input is WAV that is cut short or compressed. Convert it: "
        "ffmpeg -i FILE -f wav - | senone ..."
    )
