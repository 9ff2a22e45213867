"""Causal mean normalisation of log-mel frames, by shifts and adds.

The mean has two parts. The *level* starts from the first frame, so the recording's gain has no
effect. The *shape* across bands starts from the training corpus's, so a single word is not
normalised away. Each then follows the audio, quickly at first and over 2.56 s in the end.
"""

import numpy as np

from senone.base.arrays import Ints
from senone.base.jit import inline, kernel
from senone.features.spectrum import LOG_BITS, LOG_ONE

MAX_FEATURE = 63
FEATURE_CENTRE = 32
EXTRA_BITS = 8  # Precision of the running means.
STEP_BITS = EXTRA_BITS + LOG_BITS - 2  # Features count steps of 1.5 dB.
LEVEL_BITS = 5  # The level is the mean of the lowest 32 bands.
# The level is never 30 dB below a frame, nor pulled down by more: digital silence would sink it.
HEADROOM = 5 * LOG_ONE << EXTRA_BITS
# The frames of evidence that the starting values count as.
LEVEL_INERTIA, SHAPE_INERTIA = 8, 64
SLOWEST_SHIFT = 8


class Normalizer:
    """Streams int16 log-mel frames into uint8 features in 0..MAX_FEATURE."""

    def __init__(self, shape: Ints) -> None:
        self._shape = shape.astype(np.int32) << EXTRA_BITS
        self._seen = self._level = 0

    def push(self, frames: Ints) -> Ints:
        if frames.shape[1] != len(self._shape) or len(self._shape) < 1 << LEVEL_BITS:
            raise ValueError("the frames do not have the front end's bands")
        features = np.empty(frames.shape, np.uint8)
        self._seen, self._level = _normalize(frames, self._shape, self._seen, self._level, features)
        return features


@kernel
def _normalize(frames: Ints, shape: Ints, seen: int, level: int, features: Ints) -> tuple[int, int]:
    for t in range(len(frames)):
        loudness = 0
        for band in range(1 << LEVEL_BITS):
            loudness += (frames[t, band] << EXTRA_BITS) - shape[band]
        loudness >>= LEVEL_BITS
        if seen == 0:
            level = loudness
        seen = min(seen + 1, 1 << SLOWEST_SHIFT)
        level += max(loudness - level, -HEADROOM) >> _shift(seen + LEVEL_INERTIA)
        level = max(level, loudness - HEADROOM)
        shift = _shift(seen + SHAPE_INERTIA)
        for band in range(len(shape)):
            excess = (frames[t, band] << EXTRA_BITS) - shape[band]
            steps = (excess - level + (1 << (STEP_BITS - 1))) >> STEP_BITS
            features[t, band] = min(max(steps + FEATURE_CENTRE, 0), MAX_FEATURE)
            shape[band] += (excess - loudness) >> shift
    return seen, level


@inline
def _shift(count: int) -> int:
    """Shifting by this stands for dividing by `count`."""
    shift = 0
    while count >> (shift + 1) and shift < SLOWEST_SHIFT:
        shift += 1
    return shift
