"""Turns samples of any type, rate and channel count into 16-bit mono at a wanted rate."""

import math
from collections.abc import Iterable, Iterator
from typing import Any

import numpy as np
import soxr
from numpy.typing import NDArray

from senone.audio.pcm import MAX_CHANNELS
from senone.base.arrays import Floats, Ints
from senone.base.jit import inline, kernel
from senone.errors import SenoneError

_QUIET, _FAINTEST = 2.0**-6, 2.0**-24
_WILD, _MOST_WILD = 8, 256
_FULL_SCALE = 1 << 15
_OPPOSITE, _FORGETTING, _NOT_SUBNORMAL = 10, 2.0**-14, 1e-30
MIN_RATE, MAX_RATE = 4_000, 384_000
BLOCK = 1 << 16


class Converter:
    """Streams int16, int32 or float arrays, (time,) or (time, channels), into int16 at `rate`."""

    def __init__(self, source_rate: int, rate: int, gain: float = 1.0) -> None:
        check_rate(source_rate, "the audio")
        self._resampler = soxr.ResampleStream(source_rate, rate, 1) if source_rate != rate else None
        self._gain = np.float32(gain)
        self._recent = np.zeros(4)

    def push(self, samples: NDArray[Any]) -> Iterator[Ints]:
        _check_array(samples)
        if samples.dtype == np.int16 and samples.ndim == 1 and not self._resampler:
            yield from _split(samples)
            return
        for block in _floats(samples):
            channels = np.ascontiguousarray(block).reshape(len(block), -1)
            mono = _mix_down(channels, self._gain, self._recent)
            yield _to_int16(self._resampler.resample_chunk(mono) if self._resampler else mono)

    def finish(self) -> Iterator[Ints]:
        if self._resampler:
            yield _to_int16(self._resampler.resample_chunk(np.zeros(0, np.float32), last=True))

    def whole(self, blocks: Iterable[NDArray[Any]]) -> Iterator[Ints]:
        for block in blocks:
            yield from self.push(block)
        yield from self.finish()


@kernel
def _mix_down(block: Floats, gain: np.float32, recent: Floats) -> Floats:
    """A balanced microphone in a stereo socket gives two opposite channels, whose mean is silence.

    `recent` holds the running means of the channels' sum and difference, and then their variances.
    """
    mono, channels = np.empty(len(block), np.float32), block.shape[1]
    mean_sum, mean_difference, together, opposed = recent[0], recent[1], recent[2], recent[3]
    for time in range(len(block)):
        total = value = np.float32(0)
        for channel in range(channels):
            value = (
                block[time, channel] * gain if np.isfinite(block[time, channel]) else np.float32(0)
            )
            value = min(max(value, np.float32(-_WILD)), np.float32(_WILD))
            total += value
        if channels == 2:
            difference = total - value - value
            mean_sum, together = _follow(total, mean_sum, together)
            mean_difference, opposed = _follow(difference, mean_difference, opposed)
            total = difference if opposed > _OPPOSITE * together else total
        mono[time] = total / np.float32(channels)
    recent[0], recent[1], recent[2], recent[3] = mean_sum, mean_difference, together, opposed
    return mono


@inline
def _follow(value: np.float32, mean: float, variance: float) -> tuple[float, float]:
    change = float(value) + _NOT_SUBNORMAL - mean
    variance += _FORGETTING * (change * change + _NOT_SUBNORMAL - variance)
    return mean + _FORGETTING * change, variance


def from_array(samples: NDArray[Any], source_rate: int, rate: int) -> Iterator[Ints]:
    """Convert a whole recording. Its peak is known, so it can be rescaled to suit 16 bits."""
    _check_array(samples)
    gain = 1.0 if samples.dtype == np.int16 else fitting_gain(_floats(samples))
    return Converter(source_rate, rate, gain).whole([samples])


def _check_array(samples: NDArray[Any]) -> None:
    if not isinstance(samples, np.ndarray):
        raise SenoneError(f"Cannot read {type(samples).__name__} as audio. Pass a numpy array.")
    if not (samples.ndim == 1 or (samples.ndim == 2 and 0 < samples.shape[1] <= MAX_CHANNELS)):
        raise SenoneError(
            f"The audio array has shape {samples.shape}. Pass (time,) or (time, channels)."
        )
    kind = samples.dtype.kind
    if not (kind == "f" or (kind == "i" and samples.itemsize in (2, 4))):
        raise SenoneError(f"The audio array holds {samples.dtype}. Pass int16, int32 or floats.")


def _split(samples: NDArray[Any]) -> Iterator[NDArray[Any]]:
    return (samples[start : start + BLOCK] for start in range(0, len(samples), BLOCK))


def _floats(samples: NDArray[Any]) -> Iterator[Floats]:
    unit = np.float32(1 if samples.dtype.kind == "f" else -1 / np.iinfo(samples.dtype).min)
    return (block.astype(np.float32, copy=False) * unit for block in _split(samples))


def check_rate(rate: int, name: str) -> None:
    if not MIN_RATE <= rate <= MAX_RATE:
        raise SenoneError(
            f"{name}: a sample rate of {rate} Hz is outside {MIN_RATE} to {MAX_RATE}. Resample it."
        )


def fitting_gain(blocks: Iterable[Floats]) -> float:
    """A power of two that fits samples to 16 bits, if they would clip there or lose detail.

    A few wild samples, far above all the others, are left to clip.
    """
    largest, count = np.zeros(1, np.float32), 0
    for block in blocks:
        sizes = np.abs(block).ravel()
        sizes = np.concatenate((largest, sizes[np.isfinite(sizes) & (sizes > largest[0])]))
        kept = max(len(sizes) - _MOST_WILD, 0)
        largest, count = np.partition(sizes, kept)[kept:], count + len(block)
    usual = np.sort(largest)[::-1][: count // 1000 + 1][-1]
    peak = float(largest[largest / _WILD <= usual].max())
    return 2.0 ** -math.ceil(math.log2(peak)) if peak > 1 or _FAINTEST < peak < _QUIET else 1.0


def _to_int16(samples: Floats) -> Ints:
    return np.clip(np.rint(samples * _FULL_SCALE), -_FULL_SCALE, _FULL_SCALE - 1).astype(np.int16)
