"""Forward-backward over the aligned sequence of units, whose boundaries may move a little."""

from typing import NamedTuple

import numpy as np

from senone.base.arrays import Bools, Floats, Ints
from senone.base.jit import inline, kernel
from senone.training.data.batches import GAP


class Lattice(NamedTuple):
    """For each row of a batch. A *segment* is one of its HMM states, or a gap."""

    senones: Ints  # (rows, segments, 2): on entry, and on the loop.
    lowest: Ints  # (rows, steps): of the segments allowed.
    highest: Ints
    inside: Ints  # (rows,): 1 if the row starts within its first segment, 0 if just before.

    @staticmethod
    def of(table: Ints, labels: Ints, units: Ints, tolerance: int, pauses: Bools) -> Lattice:
        """`pauses` says which units of the `table` are those of silence."""
        senones = np.zeros((*labels.shape, 2), np.int64)
        lowest, highest = np.empty((2, *labels.shape), np.int64)
        kinds = np.where(units == GAP, GAP, pauses[units])
        _fill(table, labels, units, kinds, tolerance, senones, lowest, highest)
        return Lattice(
            senones, lowest, highest, (labels[:, 0] != senones[:, 0, 0]).astype(np.int64)
        )


@kernel
def _fill(
    table: Ints,
    labels: Ints,
    units: Ints,
    kinds: Ints,
    tolerance: int,
    senones: Ints,
    low: Ints,
    high: Ints,
) -> None:
    segment_at = np.empty(labels.shape[1], np.int64)
    for row in range(len(labels)):
        _segment(table, labels[row], units[row], segment_at, senones[row])
        _windows(kinds[row], segment_at, tolerance, low[row], high[row])


@kernel
def subtract_numerator(
    likelihoods: Floats,
    lattice: tuple[Ints, Ints, Ints, Ints],
    units: Ints,
    boost: float,
    slopes: Floats,
) -> float:
    """Take the posteriors from `slopes`, and `boost` times them from the logs of
    the `likelihoods`. Both have shape (steps, senones, rows). Returns the rows' log total."""
    steps = units.shape[1]
    forward, totals = np.empty((steps + 1, steps + 1)), np.empty(steps)
    backward = np.empty((2, steps + 1))
    right, shares = np.empty(2 * steps, np.int64), np.empty(2 * steps)
    log_total = 0.0
    for row in range(len(units)):
        senones, lowest, highest = lattice[0][row], lattice[1][row], lattice[2][row]
        forward[:] = 0  # Column s + 1 is segment s.
        forward[0, lattice[3][row]] = 1
        for step in range(steps):
            total = 0.0
            for s in range(lowest[step], highest[step] + 1):
                mass = forward[step, s] * likelihoods[step, senones[s, 0], row]
                mass += forward[step, s + 1] * likelihoods[step, senones[s, 1], row]
                forward[step + 1, s + 1] = mass
                total += mass
            for s in range(lowest[step], highest[step] + 1):
                forward[step + 1, s + 1] /= total
            totals[step] = total
            log_total += np.log(total)
        backward[~steps & 1] = 1
        for step in range(steps - 1, -1, -1):
            later, earlier = step & 1, ~step & 1
            backward[earlier] = 0
            count = 0
            for s in range(lowest[step], highest[step] + 1):
                for part in range(2):
                    senone = senones[s, part]
                    rest = backward[later, s + 1] * likelihoods[step, senone, row] / totals[step]
                    backward[earlier, s + part] += rest
                    right[count], shares[count] = senone, forward[step, s + part] * rest
                    count += 1
            for index in range(count if units[row, step] != GAP else 0):
                slopes[step, right[index], row] -= shares[index]
                likelihoods[step, right[index], row] *= np.exp(-boost * shares[index])
    return log_total


@inline
def _segment(table: Ints, labels: Ints, units: Ints, segment_at: Ints, senones: Ints) -> None:
    """Number the row's segments in order, and note their senones."""
    segment = -1
    for step in range(len(units)):
        unit = max(units[step], 0)
        entry, loop = table[unit, 0], table[unit, 1]
        if step == 0 or units[step] != units[step - 1] or (labels[step] == entry != loop):
            segment += 1
            senones[segment, 0], senones[segment, 1] = entry, loop
        segment_at[step] = segment


@inline
def _windows(kinds: Ints, segment_at: Ints, tolerance: int, lowest: Ints, highest: Ints) -> None:
    """The segments allowed at each step. Boundaries between speech, pauses and gaps do not move.

    If they could, words would spread into the pauses around them, which costs the loss nothing.
    """
    for step, kind in enumerate(kinds):
        low = high = step
        if kind != GAP:
            while low > max(0, step - tolerance) and kinds[low - 1] == kind:
                low -= 1
            while high < min(len(kinds) - 1, step + tolerance) and kinds[high + 1] == kind:
                high += 1
        lowest[step], highest[step] = segment_at[low], segment_at[high]
