"""The vector kernel: all layers of a network over a block of steps, in one call.

Activations live on a *tape*, a row per step with every source's columns side by side, so
splicing copies nothing. Weights are packed in panels: for each four inputs, four weights for
each of PANEL units.
"""

import numpy as np

from senone.arrays import Ints
from senone.jit import inline, kernel
from senone.network.dot import PANEL, QUAD, dot
from senone.network.layers import MAX_INPUT
from senone.simd import Vector, load, maximum, splat, store

# Columns of the plan, which has a row per layer.
FIRST_TAP, END_TAP, WEIGHTS_AT, PANEL_BYTES, THRESHOLDS_AT, LEVELS, PANELS, COLUMN, LAG = range(9)
_TILE = 4


@kernel
def advance(
    plan: Ints,
    taps: Ints,
    weights: Ints,
    thresholds: Ints,
    tape: Ints,
    origin: int,
    known: int,
    steps: Ints,
    last: bool,
    scores: Ints,
) -> None:
    """Append `steps` to the `known` ones and compute all that they allow, or all if `last`.

    Step t is on row `origin + t` of the tape. `taps` holds (distance on the tape, width).
    """
    width = tape.shape[1]
    for step in range(len(steps)):
        for column in range(steps.shape[1]):
            tape[np.uintp(origin + known + step), column] = steps[step, column] & MAX_INPUT
    total = known + len(steps)
    for layer in range(len(plan)):
        start = max(0, known - plan[layer, LAG])
        stop = total if last else total - plan[layer, LAG]
        first_tap, end_tap = plan[layer, FIRST_TAP], plan[layer, END_TAP]
        for panel in range(plan[layer, PANELS]):
            step = start
            while step < stop:
                rows = _TILE if stop - step >= _TILE else 2 if stop - step >= 2 else 1
                row = (origin + step) * width
                at = plan[layer, WEIGHTS_AT] + panel * plan[layer, PANEL_BYTES]
                # A constant row count lets the compiler keep the sums in registers.
                if rows == _TILE:
                    sums = _multiply(_TILE, tape, row, taps, first_tap, end_tap, weights, at)
                elif rows == 2:
                    sums = _multiply(2, tape, row, taps, first_tap, end_tap, weights, at)
                else:
                    sums = _multiply(1, tape, row, taps, first_tap, end_tap, weights, at)
                levels = plan[layer, LEVELS]
                at = plan[layer, THRESHOLDS_AT] + panel * levels * PANEL
                for index in range(rows):
                    if layer == len(plan) - 1:
                        to = (step + index - start) * scores.shape[1] + panel * PANEL
                        store(scores, to, sums[index] - load(thresholds, at, PANEL))
                    else:
                        to = row + index * width + plan[layer, COLUMN] + panel * PANEL
                        store(tape, to, _activate(sums[index], thresholds, at, levels))
                step += rows


@inline
def _multiply(
    rows: int, tape: Ints, row: int, taps: Ints, first: int, end: int, weights: Ints, at: int
) -> tuple[Vector, Vector, Vector, Vector]:
    width = tape.shape[1]
    a = b = c = d = splat(0, PANEL)
    for tap in range(first, end):
        source = row + taps[np.uintp(tap), 0]
        stop = source + taps[np.uintp(tap), 1]
        while source < stop:
            a = dot(a, tape, source, weights, at)
            if rows > 1:
                b = dot(b, tape, source + width, weights, at)
            if rows > 2:
                c = dot(c, tape, source + 2 * width, weights, at)
                d = dot(d, tape, source + 3 * width, weights, at)
            source += QUAD
            at += QUAD * PANEL
    return a, b, c, d


@inline
def _activate(sums: Vector, thresholds: Ints, at: int, levels: int) -> Vector:
    output = splat(0, PANEL)
    for level in range(levels):
        reached = sums >= load(thresholds, at + level * PANEL, PANEL)
        output = maximum(output, reached & (1 << level))
    return output
