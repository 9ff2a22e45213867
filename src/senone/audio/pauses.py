"""Finds where a long recording can be cut, by its loudness alone."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from senone.base.arrays import Floats, Ints
from senone.features import FRAMES_PER_SECOND, LOG_ONE

_LONGEST_PIECE = 25 * FRAMES_PER_SECOND
_SHORTEST_PIECE = 8 * FRAMES_PER_SECOND
_PAUSE_FRAMES = 30
_LEAST_RANGE = 1.0  # In octaves of magnitude.


def loudness(frames: Ints) -> Floats:
    """Of log-mel frames, in octaves."""
    levels: Floats = frames.mean(axis=1, dtype=np.float32) / LOG_ONE
    return levels


class Piece(NamedTuple):
    start: int  # In frames.
    end: int
    is_steady: bool  # Silence or an even noise, which cannot be speech.


def cut_at_pauses(levels: Floats) -> Iterator[Piece]:
    """Pieces of at most 25 s, cut where it is quietest."""
    start = 0
    while start < len(levels):
        end = len(levels)
        if end - start > _LONGEST_PIECE:
            first = start + _SHORTEST_PIECE
            last = min(start + _LONGEST_PIECE, end - FRAMES_PER_SECOND)
            sums = np.convolve(levels[first:last], np.ones(_PAUSE_FRAMES), "valid")
            end = first + int(sums.argmin()) + _PAUSE_FRAMES // 2
        yield Piece(start, end, _is_steady(levels[start:end]))
        start = end


def _is_steady(levels: Floats) -> bool:
    if len(levels) < _PAUSE_FRAMES:
        return not levels.any()
    smooth = np.convolve(levels, np.full(8, 1 / 8), "valid")
    return bool(np.ptp(smooth) < _LEAST_RANGE)
