"""The front end's constants, each cheap to multiply by with shifts and adds."""

from functools import cache
from typing import NamedTuple

import numpy as np

from senone.base.arrays import Floats, Ints
from senone.base.fixedpoint import cheap_constants

BANDS = {8000: 32, 16000: 40}
FRAMES_PER_SECOND = 100
WINDOW_SECONDS = 0.032
LOWEST_HZ = 60
HIGHEST_SHARE = 0.475  # Of the sample rate: resamplers and codecs disagree above it.
TWIDDLE_BITS, TWIDDLE_TERMS = 11, 4
MEL_BITS, MEL_TERMS = 4, 3


class Tables(NamedTuple):
    """One entry per FFT bin below the Nyquist frequency."""

    reversed_bits: Ints
    cosines: Ints
    sines: Ints
    rising_band: Ints  # The band whose triangle rises over this bin; the one before it falls.
    rising_weight: Ints


def _mel(hertz: Floats) -> Floats:
    return np.log1p(hertz / 700)


def band_edges(rate: int) -> Floats:
    """In hertz. Band b rises from edge b, peaks at b + 1 and ends at b + 2."""
    low, high = _mel(np.array([LOWEST_HZ, HIGHEST_SHARE * rate]))
    edges: Floats = 700 * np.expm1(np.linspace(low, high, BANDS[rate] + 2))
    return edges


@cache
def tables(rate: int) -> Tables:
    size = round(rate * WINDOW_SECONDS)
    bins = np.arange(size // 2)
    bits = len(bins).bit_length() - 1
    angles = 2 * np.pi * bins / size
    low, high = _mel(band_edges(rate)[[0, -1]])
    position = (_mel(bins * rate / size) - low) / (high - low) * (BANDS[rate] + 1)
    band = np.floor(position)
    return Tables(
        np.array([int(f"{index:0{bits}b}"[::-1], 2) for index in bins], np.int32),
        cheap_constants(np.cos(angles), TWIDDLE_BITS, TWIDDLE_TERMS),
        cheap_constants(np.sin(angles), TWIDDLE_BITS, TWIDDLE_TERMS),
        np.where((band >= 0) & (band <= BANDS[rate]), band, -1).astype(np.int32),
        cheap_constants(position - band, MEL_BITS, MEL_TERMS),
    )
