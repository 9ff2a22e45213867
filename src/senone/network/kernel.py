"""The vector kernel: all layers of a network over a block of steps, in one call.

Activations live on a *tape*, a row per step with every source's columns side by side, so
splicing copies nothing. Weights are packed in panels of PANEL units. A *dense* layer multiplies
every input, several steps at a time. A *sparse* one, whose taps are successive steps of one
source, lists that source's non-zero values once: each step's inputs are a stretch of the list.
"""

import numpy as np

from senone.base.arrays import Ints
from senone.base.jit import inline, lean_kernel
from senone.base.simd import Vector, load, prefetch, splat, store, store_first, where_reached
from senone.network.dot import BURST, INSTRUCTIONS, PANEL, QUAD, dot, dot_rows
from senone.network.layers import MAX_INPUT, MAX_OFFSET
from senone.network.nonzero import SCAN, list_nonzero

# Columns of the plan, which has a row for each layer and then one for each tap.
FIRST_TAP, END_TAP, INPUTS, SPARSE, WEIGHTS_AT, THRESHOLDS_AT = range(6)
LEVELS, PANELS, COLUMN, LAG, AHEAD, ABREAST, BURSTS = range(6, 13)
DISTANCE, WIDTH = range(2)  # Of a tap, on the tape.
_TILE = INSTRUCTIONS.tile
_RUN = 64  # Steps that use a panel while it is in the fastest cache.
_COLD_STEPS = 8  # By then most of a panel has been fetched.
_ROWS = _RUN + 2 * MAX_OFFSET + 1


def empty_lists(widest: int) -> Ints:
    """Room for the offsets, the values and the rows' ends, for sources up to `widest`."""
    return np.empty((3, _ROWS * (widest + SCAN) + SCAN), np.int32)


@lean_kernel
def advance(
    plan: Ints,
    weights: Ints,
    thresholds: Ints,
    lists: Ints,
    tape: Ints,
    origin: int,
    known: int,
    steps: Ints,
    last: bool,
    scores: Ints,
) -> None:
    """Append `steps` to the `known` ones and compute all that they allow, or all if `last`.

    Step t is on row `origin + t` of the tape.
    """
    width, total, layers = tape.shape[1], known + len(steps), plan[0, FIRST_TAP]
    for step in range(len(steps)):
        for column in range(steps.shape[1]):
            tape[np.uintp(origin + known + step), column] = steps[step, column] & MAX_INPUT
    offsets, inputs, ends = lists[0], lists[1].view(np.uint8), lists[2]
    for layer in range(layers):
        start = max(0, known - plan[layer, LAG])
        stop = total if last else total - plan[layer, LAG]
        taps, levels = (plan[layer, FIRST_TAP], plan[layer, END_TAP]), plan[layer, LEVELS]
        span, distance, columns = taps[1] - taps[0], plan[taps[0], DISTANCE], plan[taps[0], WIDTH]
        abreast, bursts = plan[layer, ABREAST], plan[layer, BURSTS]
        pitch = abreast * PANEL
        for first in range(start, stop, _RUN):
            run, top = min(_RUN, stop - first), (origin + first) * width
            if plan[layer, SPARSE]:
                _list(tape, top + distance, run + span - 1, columns, pitch, inputs, offsets, ends)
            for panel in range(plan[layer, PANELS]):
                place = panel & (abreast - 1)
                at = (
                    plan[layer, WEIGHTS_AT]
                    + ((panel - place) * plan[layer, INPUTS] + place) * PANEL
                )
                bounds = plan[layer, THRESHOLDS_AT] + panel * levels * PANEL
                step = 0
                while step < run:
                    row = top + step * width
                    # A constant row count lets the compiler keep the sums in registers.
                    if plan[layer, SPARSE]:
                        listed = ends[np.uintp(step)], ends[np.uintp(step + span)]
                        ahead = plan[layer, AHEAD] if step < _COLD_STEPS else 0
                        base = at - step * columns * pitch
                        one = _multiply_listed(
                            inputs, offsets, listed, weights, base, ahead, bursts
                        )
                        rows, sums = 1, (one, one, one, one)
                    elif run - step >= _TILE:
                        rows, sums = _TILE, _multiply(_TILE, tape, row, plan, taps, weights, at)
                    else:
                        rows, sums = 1, _multiply(1, tape, row, plan, taps, weights, at)
                    for _ in range(rows):
                        if layer == layers - 1:
                            to = (first + step - start) * scores.shape[1] + panel * PANEL
                            biased = sums[0] - load(thresholds, bounds, PANEL)
                            store_first(scores, to, biased, scores.shape[1] - panel * PANEL)
                        else:
                            to = top + step * width + plan[layer, COLUMN] + panel * PANEL
                            store(tape, to, _activate(sums[0], thresholds, bounds, levels))
                        step, sums = step + 1, (sums[1], sums[2], sums[3], sums[3])


@inline
def _list(
    tape: Ints,
    at: int,
    rows: int,
    columns: int,
    pitch: int,
    inputs: Ints,
    offsets: Ints,
    ends: Ints,
) -> None:
    """List the non-zero values in some `rows` of a source, padded with zeros to whole quads."""
    ends[0] = count = 0
    for row in range(rows):
        first, source, column = row * columns * pitch, at + row * tape.shape[1], 0
        while column < columns:
            count = list_nonzero(
                tape, source + column, first + column * pitch, pitch, inputs, offsets, count
            )
            column += SCAN
        store(inputs, count, splat(0, QUAD))
        store(offsets, count, splat(first, QUAD))
        ends[np.uintp(row + 1)] = count = (count + QUAD - 1) & -QUAD


@inline
def _multiply_listed(
    inputs: Ints,
    offsets: Ints,
    listed: tuple[int, int],
    weights: Ints,
    base: int,
    ahead: int,
    bursts: int,
) -> Vector:
    """The CPU cannot foresee scattered rows, so ask for those of the panel that is `ahead`."""
    sums, at, end = splat(0, PANEL), np.intp(listed[0]), listed[1]
    while ahead and at < end:
        for row in range(QUAD):
            prefetch(weights, base + ahead + offsets[np.uintp(at + row)])
        sums, at = dot_rows(QUAD, sums, inputs, offsets, at, weights, base), at + QUAD
    while BURST > QUAD and bursts and at + BURST <= end:
        sums, at = dot_rows(BURST, sums, inputs, offsets, at, weights, base), at + BURST
    while at < end:
        sums, at = dot_rows(QUAD, sums, inputs, offsets, at, weights, base), at + QUAD
    return sums


@inline
def _multiply(
    rows: int, tape: Ints, row: int, plan: Ints, taps: tuple[int, int], weights: Ints, at: int
) -> tuple[Vector, Vector, Vector, Vector]:
    width = tape.shape[1]
    a = b = c = d = splat(0, PANEL)
    for tap in range(taps[0], taps[1]):
        source = row + plan[np.uintp(tap), DISTANCE]
        stop = source + plan[np.uintp(tap), WIDTH]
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
        threshold = load(thresholds, at + level * PANEL, PANEL)
        output = where_reached(sums, threshold, splat(1 << level, PANEL), output)
    return output
