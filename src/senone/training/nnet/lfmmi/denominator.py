"""Forward-backward over every sequence of units, with a row of the batch in each vector lane.

Likelihoods and slopes have the shape (steps, senones, LANES).
"""

from collections.abc import Sequence

import numpy as np

from senone.base.arrays import Floats, Ints
from senone.base.jit import inline, kernel
from senone.base.simd import Vector, load, multiply_add, splat, store

LANES = 16
LEAK = 0.05  # The chance of a jump to any unit, which keeps every path possible.
_MOST_PAIRS = 16_000  # Rarer ones are left to the leak.

Sparse = tuple[Ints, Ints, Floats]  # Where rows start; LANES times each column; values.
Bigram = tuple[Floats, Sparse, Sparse]


def unit_bigram(sequences: Sequence[Ints], count: int) -> Bigram:
    """The unigram, and the unsmoothed bigram by the unit entered and by the unit left."""
    codes = np.concatenate([sequence[:-1] * count + sequence[1:] for sequence in sequences])
    codes, times = np.unique(codes, return_counts=True)
    before, after = np.divmod(codes, count)
    chances = (times / np.bincount(before, times, count)[before]).astype(np.float32)
    kept = np.sort(np.argsort(-times, kind="stable")[:_MOST_PAIRS])
    before, after, chances = before[kept], after[kept], chances[kept]
    unigram = np.bincount(np.concatenate(sequences), minlength=count) + 1
    return (
        (unigram / unigram.sum()).astype(np.float32),
        _sparse_rows(after, before, chances, count),
        _sparse_rows(before, after, chances, count),
    )


def _sparse_rows(rows: Ints, columns: Ints, values: Floats, count: int) -> Sparse:
    order = np.argsort(rows, kind="stable")
    firsts = np.searchsorted(rows[order], np.arange(count + 1))
    return firsts, (columns[order] * LANES).astype(np.int32), values[order]


@inline
def _row_product(matrix: Sparse, row: int, vectors: Floats, at: int, total: Vector) -> Vector:
    firsts, offsets, values = matrix
    for entry in range(np.uintp(firsts[row]), np.uintp(firsts[row + 1])):
        total = multiply_add(
            load(vectors, at + offsets[entry], LANES), splat(values[entry], LANES), total
        )
    return total


@inline
def _add(array: Floats, at: int, vector: Vector) -> None:
    store(array, at, load(array, at, LANES) + vector)


@kernel
def set_to_softmax(likelihoods: Floats, priors: Floats, weight: float, slopes: Floats) -> None:
    """Set `slopes` to `weight` times each senone's posterior, given its step alone."""
    steps, senones, _ = likelihoods.shape
    for step in range(steps):
        at = step * senones * LANES
        total = splat(0.0, LANES)
        for senone in range(senones):
            total = total + load(likelihoods, at + senone * LANES, LANES) * priors[senone]
        scale = splat(np.float32(weight), LANES) / total
        for senone in range(senones):
            joint = load(likelihoods, at + senone * LANES, LANES) * priors[senone]
            store(slopes, at + senone * LANES, joint * scale)


@kernel
def add_denominator(
    likelihoods: Floats,
    units: Ints,
    unigram: Floats,
    into: Sparse,
    onward: Sparse,
    slopes: Floats,
    forward: Floats,
) -> Floats:
    """Add the senones' posteriors to `slopes`. Returns each step's factor of the total.

    `forward` is room for (steps + 1, units, LANES) values.
    """
    steps, senones, _ = likelihoods.shape
    size = len(units) * LANES
    totals = np.empty((steps, LANES), np.float32)
    for unit in range(len(units)):
        store(forward, unit * LANES, splat(unigram[unit], LANES))
    for step in range(steps):
        before, after, now = step * size, (step + 1) * size, step * senones * LANES
        total = splat(0.0, LANES)
        for unit in range(len(units)):
            leaked = splat(LEAK * unigram[unit], LANES)
            arriving = _row_product(into, unit, forward, before, leaked)
            entry = load(likelihoods, now + units[unit, 0] * LANES, LANES)
            loop = load(likelihoods, now + units[unit, 1] * LANES, LANES)
            mass = arriving * entry + load(forward, before + unit * LANES, LANES) * loop
            store(forward, after + unit * LANES, mass)
            total = total + mass
        store(totals, step * LANES, total)
        scale = splat(1.0, LANES) / total
        for at in range(after, after + size, LANES):
            store(forward, at, load(forward, at, LANES) * scale)

    backward = np.ones(size, np.float32)
    entering = np.empty(size, np.float32)
    for step in range(steps - 1, -1, -1):
        before, after, now = step * size, (step + 1) * size, step * senones * LANES
        scale = splat(1.0, LANES) / load(totals, step * LANES, LANES)
        leaked = splat(0.0, LANES)
        for unit in range(len(units)):
            at = unit * LANES
            entry_at, loop_at = now + units[unit, 0] * LANES, now + units[unit, 1] * LANES
            rest = load(backward, at, LANES)
            staying = rest * scale * load(likelihoods, loop_at, LANES)
            entered = rest * scale * load(likelihoods, entry_at, LANES)
            stayed = staying * load(forward, before + at, LANES)
            _add(slopes, loop_at, stayed)
            _add(slopes, entry_at, rest * load(forward, after + at, LANES) - stayed)
            store(backward, at, staying)
            store(entering, at, entered)
            leaked = leaked + entered * (LEAK * unigram[unit])
        for unit in range(len(units)):
            _add(backward, unit * LANES, _row_product(onward, unit, entering, 0, leaked))
    return totals
