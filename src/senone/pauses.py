"""Finds where a long recording can be cut, by its loudness alone."""

from collections.abc import Iterator

import numpy as np

from senone.arrays import Floats, Ints
from senone.features import FRAMES_PER_SECOND, LOG_ONE

LONGEST_PIECE = 25 * FRAMES_PER_SECOND
_SHORTEST_PIECE = 8 * FRAMES_PER_SECOND
_PAUSE_FRAMES = 30
_LEAST_RANGE = 1.0  # In octaves of magnitude.


def loudness(frames: Ints) -> Floats:
    """Of log-mel frames, in octaves."""
    levels: Floats = frames.mean(axis=1, dtype=np.float32) / LOG_ONE
    return levels


def pieces(levels: Floats) -> Iterator[tuple[int, int]]:
    """The first and end frames of pieces of at most LONGEST_PIECE, cut where it is quietest."""
    start = 0
    while len(levels) - start > LONGEST_PIECE:
        first = start + _SHORTEST_PIECE
        last = min(start + LONGEST_PIECE, len(levels) - FRAMES_PER_SECOND)
        sums = np.convolve(levels[first:last], np.ones(_PAUSE_FRAMES), "valid")
        yield start, (start := first + int(sums.argmin()) + _PAUSE_FRAMES // 2)
    if len(levels):
        yield start, len(levels)


def is_steady(levels: Floats) -> bool:
    """Whether it is silence or an even noise, which cannot be speech."""
    if len(levels) < _PAUSE_FRAMES:
        return not levels.any()
    smooth = np.convolve(levels, np.full(8, 1 / 8), "valid")
    return bool(np.ptp(smooth) < _LEAST_RANGE)
