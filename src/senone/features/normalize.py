"""Causal mean normalisation of log-mel frames, by shifts and adds.

The mean has two parts. The *level* starts from the first frame, so the recording's gain has no
effect. The *shape* across bands starts from the training corpus's, so a single word is not
normalised away, and then follows the microphone and the voice.
"""

import os
import numpy as np

from senone.arrays import Ints
from senone.features.spectrum import LOG_BITS, LOG_ONE
from senone.jit import kernel

MAX_FEATURE = 63
FEATURE_CENTRE = 32
_STEP_BITS = LOG_BITS - 2  # Features count steps of 1.5 dB.
_EXTRA_BITS = 8  # Precision of the running means.
_LEVEL_BITS = 5  # The level is the mean of the lowest 32 bands.
_HEADROOM = 5 * LOG_ONE << _EXTRA_BITS
_MODE = int(os.environ.get("NORM", 0))


class Normalizer:
    """Streams int16 log-mel frames into uint8 features in 0..MAX_FEATURE."""

    def __init__(self, shape: Ints) -> None:
        self._shape = shape.astype(np.int32) << _EXTRA_BITS
        self._state = np.zeros(4, np.int32)

    def push(self, frames: Ints) -> Ints:
        features = np.empty(frames.shape, np.uint8)
        if _MODE == 9:
            return np.clip((frames - frames.mean(0)) / 64 + 32.5, 0, 63).astype(np.uint8) if len(frames) else features
        _normalize(frames, self._shape, self._state, features, _MODE)
        return features


@kernel
def _normalize(frames: Ints, shape: Ints, state: Ints, features: Ints, mode: int) -> None:
    seen, level, floor, heard = state[0], state[1], state[2], state[3]
    for t in range(len(frames)):
        loudness = 0
        for band in range(1 << _LEVEL_BITS):
            loudness += (frames[t, band] << _EXTRA_BITS) - shape[band]
        loudness >>= _LEVEL_BITS
        if seen == 0:
            level = floor = loudness
        seen = min(seen + 1, 1024)
        rate = 3
        while (seen + 8) >> (rate + 1) and rate < 8:
            rate += 1
        if mode & 1:
            rate = 4 if loudness > level else 8
        level = max(level + (max(loudness - level, -_HEADROOM) >> rate), loudness - _HEADROOM)
        floor = min(loudness, floor + 256)
        for band in range(len(shape)):
            value = (frames[t, band] << _EXTRA_BITS) - shape[band] - level
            step = (value + (1 << (_EXTRA_BITS + _STEP_BITS - 1))) >> (_EXTRA_BITS + _STEP_BITS)
            features[t, band] = min(max(step + FEATURE_CENTRE, 0), MAX_FEATURE)
        if mode & 4 == 0 and (mode & 2 == 0 or loudness > floor + (2 * LOG_ONE << _EXTRA_BITS)):
            heard = min(heard + 1, 1024)
            rate = 6 if heard < 64 else 7 if heard < 192 else 8
            for band in range(len(shape)):
                shape[band] += ((frames[t, band] << _EXTRA_BITS) - loudness - shape[band]) >> rate
    state[0], state[1], state[2], state[3] = seen, level, floor, heard
