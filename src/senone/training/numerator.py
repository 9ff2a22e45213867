"""Forward-backward over the aligned sequence of units, whose boundaries may move a little."""

import numpy as np

from senone.arrays import Floats, Ints
from senone.jit import inline, kernel
from senone.training.batches import GAP


@kernel
def subtract_numerator(
    likelihoods: Floats,
    table: Ints,
    labels: Ints,
    units: Ints,
    tolerance: int,
    weight: float,
    boost: float,
    slopes: Floats,
) -> float:
    """Take `weight` times the posteriors from `slopes`, and `boost` times them from the logs of
    the `likelihoods`. Both have shape (steps, senones, rows). Returns the rows' log total."""
    steps = labels.shape[1]
    segment_at, senones = np.empty(steps, np.int64), np.empty((steps, 2), np.int64)
    lowest, highest = np.empty(steps, np.int64), np.empty(steps, np.int64)
    forward, totals = np.empty((steps + 1, steps + 1)), np.empty(steps)
    backward = np.empty((2, steps + 1))
    right, shares = np.empty(2 * steps, np.int64), np.empty(2 * steps)
    log_total = 0.0
    for row in range(len(labels)):
        _segment(table, labels[row], units[row], segment_at, senones)
        _windows(units[row], segment_at, tolerance, lowest, highest)
        # Column s + 1 is segment s. The row may start inside its first segment, or just before.
        forward[:] = 0
        forward[0, 0 if labels[row, 0] == senones[0, 0] else 1] = 1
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
                slopes[step, right[index], row] -= weight * shares[index]
                likelihoods[step, right[index], row] *= np.exp(-boost * shares[index])
    return log_total


@inline
def _segment(table: Ints, labels: Ints, units: Ints, segment_at: Ints, senones: Ints) -> None:
    """Number the row's HMM states in order, and note their senones. A gap is one too."""
    segment = -1
    for step in range(len(units)):
        unit = max(units[step], 0)
        entry, loop = table[unit, 0], table[unit, 1]
        if step == 0 or units[step] != units[step - 1] or (labels[step] == entry != loop):
            segment += 1
            senones[segment, 0], senones[segment, 1] = entry, loop
        segment_at[step] = segment


@inline
def _windows(units: Ints, segment_at: Ints, tolerance: int, lowest: Ints, highest: Ints) -> None:
    """The segments allowed at each step. Boundaries with a gap do not move."""
    for step in range(len(units)):
        low = high = step
        if units[step] != GAP:
            while low > max(0, step - tolerance) and units[low - 1] != GAP:
                low -= 1
            while high < min(len(units) - 1, step + tolerance) and units[high + 1] != GAP:
                high += 1
        lowest[step], highest[step] = segment_at[low], segment_at[high]
