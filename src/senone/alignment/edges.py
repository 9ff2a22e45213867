"""Moves the edges of pauses to where the sound really starts and stops.

Any model that hears some context learns to start a word before it is audible, and to end it late.
"""

import numpy as np

from senone.base.arrays import Ints
from senone.hmm.alignment import Alignment
from senone.hmm.phones import SILENCE

_ONSET_SHARE, _OFFSET_SHARE = 0.5, 0.6  # Of the way from the pause to its neighbour's peak, in dB.
_PAUSE_FRAMES = 15  # Those nearest the edge, which show what the pause sounds like.


def widen_pauses(alignment: Alignment, frames: Ints) -> Alignment:
    """Give each pause the quiet log-mel `frames` of the phones beside it."""
    starts, edges, states = alignment.starts.copy(), alignment.edges, alignment.starts.shape[1]
    is_pause, order = alignment.phones == SILENCE, np.arange(states)
    for after in np.flatnonzero(is_pause[:-1] != is_pause[1:]) + 1:
        first, edge, end = starts[after - 1, 0], edges[after], edges[after + 1]
        if is_pause[after]:
            quiet = _quiet_frames(frames[edge:end], frames[first:edge][::-1], _OFFSET_SHARE, states)
            starts[after, 0] = edge - quiet
            starts[after - 1] = np.minimum(starts[after - 1], edge - quiet - states + order).clip(
                first
            )
        else:
            quiet = _quiet_frames(frames[first:edge][::-1], frames[edge:end], _ONSET_SHARE, states)
            starts[after] = np.maximum(starts[after], edge + quiet + order * bool(quiet))
    return alignment._replace(starts=starts)


def _quiet_frames(pause: Ints, phone: Ints, share: float, least: int) -> int:
    """Both run away from their common edge. The phone keeps its `least` frames."""
    if len(phone) <= least or not len(pause):
        return 0
    excess = np.maximum(phone - pause[:_PAUSE_FRAMES].mean(axis=0), 0)
    rise = np.sqrt(np.square(excess).mean(axis=1))
    return min(int(np.argmax(rise >= share * rise.max())), len(phone) - least)
