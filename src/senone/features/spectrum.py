"""Log-mel spectra in 32-bit integers. No step multiplies one variable by another.

Pre-emphasis is a plain difference, the Hann window is three taps on the spectrum, and magnitude
and logarithm are piecewise linear. Each vector lane works on its own frame.
"""

from collections.abc import Iterable

import numpy as np

from senone.base.arrays import Ints
from senone.base.jit import inline, kernel
from senone.base.simd import Vector, bit_length, load, maximum, minimum, splat, store
from senone.features.tables import BANDS, FRAMES_PER_SECOND, MEL_BITS, TWIDDLE_BITS, tables

__all__ = ["BANDS", "FRAMES_PER_SECOND", "LOG_ONE", "LogMel", "log_mel"]

LOG_BITS = 8
LOG_ONE = 1 << LOG_BITS  # One doubling of the magnitude, 6.02 dB.

_LANES = 16
_COMPLEX = 2 * _LANES
_HOPS = _LANES + 3  # A window is 3.2 hops long.
_SUM_BITS = 31 - TWIDDLE_BITS
GAIN_BITS = 2 + MEL_BITS  # The window's taps are 4 times too large.


class LogMel:
    """Streams int16 samples into int16 frames of shape (time, bands).

    Frame t is centred on the t-th 10 ms of the audio. A last, partial 10 ms gives no frame.
    """

    def __init__(self, rate: int) -> None:
        self._tables = tables(rate)
        self._bands = BANDS[rate]
        self._hop = rate // FRAMES_PER_SECOND
        self._size = 2 * len(self._tables.cosines)
        self._margin = (self._size - self._hop) // 2
        self._pending = np.zeros(0, np.int16)

    def push(self, samples: Ints) -> Ints:
        # Repeating the edge sample adds no step, whatever the DC offset.
        past = self._pending if len(self._pending) else samples[:1].repeat(self._margin + 1)
        buffer = np.concatenate((past, samples), dtype=np.int16)
        count = max(0, (len(buffer) - 1 - self._size) // self._hop + 1)
        frames = np.empty((count, self._bands), np.int16)
        if count:
            _transform(buffer, self._hop, *self._tables, frames)
        self._pending = buffer[count * self._hop :]
        return frames

    def finish(self) -> Ints:
        return self.push(self._pending[-1:].repeat(self._margin))


def log_mel(blocks: Iterable[Ints], rate: int) -> Ints:
    """All the frames of one recording."""
    stream = LogMel(rate)
    return np.concatenate([*map(stream.push, blocks), stream.finish()])


@kernel
def _transform(
    samples: Ints,
    hop: int,
    reversed_bits: Ints,
    cosines: Ints,
    sines: Ints,
    rising_band: Ints,
    rising_weight: Ints,
    frames: Ints,
) -> None:
    count, bands = frames.shape
    bins = len(cosines)
    differences = np.empty(hop * _HOPS, np.int32)
    packed = np.empty(bins * _COMPLEX, np.int32)
    spectrum = np.empty(bins * _COMPLEX, np.int32)
    energies = np.empty((bands + 2) * _LANES, np.int32)
    for first in range(0, count, _LANES):
        _differentiate(samples, first * hop, hop, differences)
        shift = _pack(differences, hop, reversed_bits, packed)
        _begin_fft(packed, shift)
        _finish_fft(packed, cosines, sines)
        _unpack(packed, cosines, sines, spectrum)
        _sum_bands(spectrum, rising_band, rising_weight, energies)
        for at in range(_LANES, (bands + 1) * _LANES, _LANES):
            level = _log2(load(energies, at, _LANES)) - ((shift + GAIN_BITS) << LOG_BITS)
            store(energies, at, maximum(level, 0))
        for lane in range(min(_LANES, count - first)):
            for band in range(bands):
                frames[first + lane, band] = energies[np.uintp((band + 1) * _LANES + lane)]


@inline
def _differentiate(samples: Ints, start: int, hop: int, differences: Ints) -> None:
    """Lay hops side by side, so that one load reads the same sample of successive frames."""
    for column in range(_HOPS):
        at = start + column * hop
        present = max(0, min(hop, len(samples) - 1 - at))
        for row in range(present):
            step = samples[np.uintp(at + row + 1)] - samples[np.uintp(at + row)]
            differences[np.uintp(row * _HOPS + column)] = step
        for row in range(present, hop):
            differences[np.uintp(row * _HOPS + column)] = 0


@inline
def _pack(differences: Ints, hop: int, reversed_bits: Ints, packed: Ints) -> Vector:
    """Pair samples as complex numbers in FFT order. Returns the left shift that suits them.

    No value in an FFT exceeds the sum of its inputs' magnitudes. Holding that sum under
    2^_SUM_BITS, less an eighth for rounding, keeps every product within 32 bits.
    """
    total = splat(0, _LANES)
    row = column = 0
    for index in range(2 * len(reversed_bits)):
        sample = load(differences, row * _HOPS + column, _LANES)
        total = total + _absolute(sample)
        store(packed, reversed_bits[np.uintp(index >> 1)] * _COMPLEX + (index & 1) * _LANES, sample)
        row += 1
        if row == hop:
            row, column = 0, column + 1
    return splat(_SUM_BITS, _LANES) - bit_length(total + (total >> 3))


@inline
def _begin_fft(data: Ints, shift: Vector) -> None:
    """Scale, and do the first two stages, whose rotations are by right angles."""
    up = maximum(shift, 0)
    down = up - shift
    for at in range(0, len(data) // _COMPLEX, 4):
        a, b, c, d = _scaled_sums(data, at, up, down)
        e, f, g, h = _scaled_sums(data, at + 2, up, down)
        _put(data, at, a + e, b + f)
        _put(data, at + 1, c + h, d - g)
        _put(data, at + 2, a - e, b - f)
        _put(data, at + 3, c - h, d + g)


@inline
def _scaled_sums(data: Ints, at: int, up: Vector, down: Vector) -> tuple[Vector, ...]:
    """The sum of two complex numbers, and their difference."""
    (a, b), (c, d) = _get(data, at), _get(data, at + 1)
    a, b, c, d = a << up >> down, b << up >> down, c << up >> down, d << up >> down
    return a + c, b + d, a - c, b - d


@inline
def _finish_fft(data: Ints, cosines: Ints, sines: Ints) -> None:
    size = len(cosines)
    half, step = 4, size >> 2
    while half < size:
        for group in range(0, size, 2 * half):
            for offset in range(half):
                near, far = group + offset, group + offset + half
                twiddle = np.uintp(offset * step)
                a, b = _get(data, near)
                c, d = _get(data, far)
                c, d = _rotate(c, d, cosines[twiddle], sines[twiddle])
                _put(data, near, a + c, b + d)
                _put(data, far, a - c, b - d)
        half, step = 2 * half, step >> 1


@inline
def _unpack(packed: Ints, cosines: Ints, sines: Ints, spectrum: Ints) -> None:
    """The spectrum of the real signal, from that of its even and odd samples. Bin 0 is unused."""
    size = len(cosines)
    for low in range(1, size // 2 + 1):
        a, b = _get(packed, low)
        c, d = _get(packed, size - low)
        even_real, even_imaginary = (a + c) >> 1, (b - d) >> 1
        odd_real, odd_imaginary = _rotate((b + d) >> 1, (c - a) >> 1, cosines[low], sines[low])
        _put(spectrum, size - low, even_real - odd_real, odd_imaginary - even_imaginary)
        _put(spectrum, low, even_real + odd_real, even_imaginary + odd_imaginary)


@inline
def _sum_bands(spectrum: Ints, rising_band: Ints, rising_weight: Ints, energies: Ints) -> None:
    """Window, take magnitudes and sum them. Band b lands in slot b + 1."""
    for at in range(0, len(energies), _LANES):
        store(energies, at, splat(0, _LANES))
    for index in range(2, len(rising_band) - 1):
        if rising_band[index] < 0:
            continue
        a, b = _get(spectrum, index - 1)
        c, d = _get(spectrum, index)
        e, f = _get(spectrum, index + 1)
        magnitude = _magnitude((c << 1) - a - e, (d << 1) - b - f)
        rising = magnitude * rising_weight[index]
        at = rising_band[index] * _LANES
        store(energies, at, load(energies, at, _LANES) + (magnitude << MEL_BITS) - rising)
        store(energies, at + _LANES, load(energies, at + _LANES, _LANES) + rising)


@inline
def _get(data: Ints, index: int) -> tuple[Vector, Vector]:
    return load(data, index * _COMPLEX, _LANES), load(data, index * _COMPLEX + _LANES, _LANES)


@inline
def _put(data: Ints, index: int, real: Vector, imaginary: Vector) -> None:
    store(data, index * _COMPLEX, real)
    store(data, index * _COMPLEX + _LANES, imaginary)


@inline
def _rotate(real: Vector, imaginary: Vector, cosine: int, sine: int) -> tuple[Vector, Vector]:
    half = 1 << (TWIDDLE_BITS - 1)
    return (
        (real * cosine + imaginary * sine + half) >> TWIDDLE_BITS,
        (imaginary * cosine - real * sine + half) >> TWIDDLE_BITS,
    )


@inline
def _absolute(value: Vector) -> Vector:
    return maximum(value, splat(0, _LANES) - value)


@inline
def _magnitude(real: Vector, imaginary: Vector) -> Vector:
    """Within 3% of the true magnitude."""
    a, b = _absolute(real), _absolute(imaginary)
    long, short = maximum(a, b), minimum(a, b)
    return maximum(long, long - (long >> 3) + (short >> 1))


@inline
def _log2(value: Vector) -> Vector:
    """Within 0.012 of the true logarithm: the mantissa, plus a trapezoid for its curvature."""
    exponent = bit_length(maximum(value, 1)) - 1
    mantissa = ((value << (splat(30, _LANES) - exponent)) >> (30 - LOG_BITS)) & (LOG_ONE - 1)
    rising = (mantissa + (mantissa >> 2) + 4) >> 2
    falling = (splat(LOG_ONE + 2, _LANES) - mantissa) >> 2
    return (exponent << LOG_BITS) + mantissa + minimum(minimum(rising, falling), 21)
