"""Causal mean normalisation of log-mel frames, by shifts and adds.

The mean has two parts. The *level* starts from the first frame, so the recording's gain has no
effect. The *shape* across bands starts from the training corpus's, so a single word is not
normalised away. Each follows only the frames that stand above the noise *floor*, quickly at first.
In a long wait both go back to where they started, so the wait changes nothing.
"""

from typing import Annotated, NamedTuple

import numpy as np
from msgspec import Meta

from senone.base.arrays import Ints
from senone.base.jit import inline, kernel
from senone.features.spectrum import LOG_BITS, LOG_ONE

MAX_FEATURE = 63
FEATURE_CENTRE = 32
EXTRA_BITS = 8  # Precision of the running means.
STEP_BITS = EXTRA_BITS + LOG_BITS - 2  # Features count steps of 1.5 dB.
LEVEL_BITS = 5  # The level is the mean of the lowest 32 bands.
_OCTAVE = LOG_ONE << EXTRA_BITS  # 6 dB.
_FAR = 256 * _OCTAVE
# Neither the level nor the floor is pulled down from further than this, as by digital silence.
DEPTH = 5 * _OCTAVE
LEVEL_SHIFT, FLOOR_SHIFT, RETURN_SHIFT = 8, 3, 6
SHAPE_INERTIA = 64  # The frames of evidence that the starting shape counts as.
MOST_EVIDENCE = 512
# In a frame: 6, 2 and 18 dB a second.
FLOOR_RISE, LEVEL_FALL, LEVEL_RETURN = _OCTAVE // 100, _OCTAVE // 300, 3 * _OCTAVE // 100

_Distance = Annotated[int, Meta(ge=-_FAR, le=_FAR)]


class Tracking(NamedTuple):
    """How the means follow the audio. A model keeps those that it was trained with."""

    over_floor: _Distance = _OCTAVE  # A frame that counts is more than this above the floor,
    under_level: _Distance = 7 * _OCTAVE // 2  # and less than this below the level.
    clearance: _Distance = 2 * _OCTAVE  # The least that the level is above the floor.
    headroom: _Distance = 4 * _OCTAVE  # The most that it is below a frame.
    level_inertia: Annotated[int, Meta(ge=1, le=MOST_EVIDENCE)] = 16
    shape_shift: Annotated[int, Meta(ge=0, le=16)] = 9  # In the end it follows over 2^this frames.


USUAL_TRACKING = Tracking()
EVERY_FRAME = Tracking(-_FAR, _FAR, -_FAR, DEPTH, 8, 8)  # Of models in format 1.


class Normalizer:
    """Streams int16 log-mel frames into uint8 features in 0..MAX_FEATURE."""

    def __init__(self, shape: Ints, tracking: Tracking) -> None:
        start = shape.astype(np.int32) << EXTRA_BITS
        self._shapes = np.stack((start, start))
        self._tracking = np.array(tracking, np.int64)
        self._state = np.array([-1, 0, 0], np.int64)

    def push(self, frames: Ints) -> Ints:
        if frames.shape[1] != self._shapes.shape[1] or frames.shape[1] < 1 << LEVEL_BITS:
            raise ValueError("the frames do not have the front end's bands")
        features = np.empty(frames.shape, np.uint8)
        _normalize(frames, self._tracking, self._shapes, self._state, features)
        return features


@kernel
def _normalize(frames: Ints, tracking: Ints, shapes: Ints, state: Ints, features: Ints) -> None:
    over_floor, under_level, clearance, headroom, level_inertia, shape_shift = tracking
    start, shape = shapes[0], shapes[1]
    evidence, level, floor = state
    for t in range(len(frames)):
        loudness = 0
        for band in range(1 << LEVEL_BITS):
            loudness += (frames[t, band] << EXTRA_BITS) - shape[band]
        loudness >>= LEVEL_BITS
        if evidence < 0:
            evidence, level, floor = 0, loudness, loudness
        floor = max(floor + min((loudness - floor) >> FLOOR_SHIFT, FLOOR_RISE), level - DEPTH)
        counts = loudness > max(floor + over_floor, level - under_level)
        if counts:
            evidence = min(evidence + 1, MOST_EVIDENCE)
            level += max(loudness - level, -DEPTH) >> _shift(evidence + level_inertia, LEVEL_SHIFT)
        else:
            evidence = max(evidence - 1, 0)
            level -= LEVEL_FALL if evidence else LEVEL_RETURN
        level = max(level, loudness - headroom, floor + clearance)
        shift = _shift(evidence + SHAPE_INERTIA, shape_shift)
        for band in range(len(shape)):
            excess = (frames[t, band] << EXTRA_BITS) - shape[band]
            steps = (excess - level + (1 << (STEP_BITS - 1))) >> STEP_BITS
            features[t, band] = min(max(steps + FEATURE_CENTRE, 0), MAX_FEATURE)
            if counts:
                shape[band] += (excess - loudness) >> shift
            elif not evidence:
                shape[band] += (start[band] - shape[band]) >> RETURN_SHIFT
    state[0], state[1], state[2] = evidence, level, floor


@inline
def _shift(count: int, most: int) -> int:
    """Shifting by this stands for dividing by `count`."""
    shift = 0
    while count >> (shift + 1) and shift < most:
        shift += 1
    return shift
