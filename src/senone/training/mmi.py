"""Lattice-free maximum mutual information (Povey and others, 2016).

The numerator sums over the aligned sequence of units, letting each boundary move a little. The
denominator sums over all sequences, weighted by a bigram of units. As units are tied triphone
states, that bigram spans three or four phones, and needs no graph compiler.
"""

from collections.abc import Sequence
from typing import Any

import numpy as np
import torch
from torch import Tensor

from senone.arrays import Floats, Ints
from senone.jit import inline, kernel
from senone.simd import Vector, load, splat, store
from senone.training.batches import GAP, Example

_LANES = 16  # Rows worked on together.
_LEAK = 0.05  # The chance of a jump to any unit, which keeps every path possible.
_FLOOR = -25.0  # Nats below the best senone. Lower products would be denormal, and slow.


class MutualInformation:
    """A loss: MMI, plus `smoothing` times the cross-entropy to the numerator's posteriors."""

    def __init__(
        self,
        units: Ints,
        sequences: Sequence[Ints],
        log_priors: Floats,
        smoothing: float,
        tolerance: int,
        boost: float,
        power: float,
    ) -> None:
        self._boost = boost
        count = len(units)
        codes = np.concatenate([sequence[:-1] * count + sequence[1:] for sequence in sequences])
        codes, times = np.unique(codes, return_counts=True)
        before, after = np.divmod(codes, count)
        times = times**power
        chances = (times / np.bincount(before, times, count)[before]).astype(np.float32)
        unigram = np.bincount(np.concatenate(sequences), minlength=count) + 1
        self._tables = (
            units.astype(np.int64),
            (unigram / unigram.sum()).astype(np.float32),
            _sparse_rows(after, before, chances, count),
            _sparse_rows(before, after, chances, count),
        )
        self._priors = np.exp(log_priors).astype(np.float32)
        self._smoothing = smoothing
        self._tolerance = tolerance

    def __call__(self, scores: Tensor, batch: Example) -> Tensor:
        """The loss summed over the steps of `scores`, which has shape (rows, steps, senones)."""
        assert batch.units is not None
        with torch.no_grad():
            value, gradient = 0.0, torch.empty_like(scores)
            for first in range(0, len(scores), _LANES):
                rows = slice(first, first + _LANES)
                value += self._group(scores[rows], batch.labels[rows], batch.units[rows], gradient[rows])
        loss: Tensor = _WithGradient.apply(scores, value, gradient)  # type: ignore[no-untyped-call]
        return loss

    def _group(self, scores: Tensor, labels: Ints, units: Ints, gradient: Tensor) -> float:
        rows, steps, senones = scores.shape
        odds = torch.empty(steps * senones, _LANES)
        logs = scores.float()
        logs = logs - logs.amax(dim=2, keepdim=True)
        odds[:, :rows], odds[:, rows:] = logs.clamp_(min=_FLOOR).exp_().flatten(1).T, 1
        odds = odds.view(steps, senones, _LANES)
        gaps = np.nonzero(labels == GAP)
        likelihoods = odds.numpy()
        likelihoods[gaps[1], :, gaps[0]] = 1
        slopes = np.empty_like(likelihoods)
        _softmax(likelihoods, self._priors, self._smoothing, slopes)
        weight = 1 + self._smoothing
        value = -_numerator(
            likelihoods, self._tables[0], labels, units, self._tolerance, weight, slopes, self._boost
        )
        value += np.log(_denominator(likelihoods, *self._tables, slopes)[:, :rows]).sum()
        slopes[gaps[1], :, gaps[0]] = 0
        gradient.copy_(torch.from_numpy(slopes).flatten(0, 1)[:, :rows].T.view(scores.shape))
        return float(value)


class _WithGradient(torch.autograd.Function):
    @staticmethod
    def forward(context: Any, scores: Tensor, value: float, gradient: Tensor) -> Tensor:
        context.gradient = gradient
        return torch.tensor(value, device=scores.device)

    @staticmethod
    def backward(context: Any, *outer: Tensor) -> tuple[Tensor, None, None]:
        return context.gradient.mul_(outer[0].item()), None, None


_Sparse = tuple[Ints, Ints, Floats]


def _sparse_rows(rows: Ints, columns: Ints, values: Floats, count: int) -> _Sparse:
    order = np.argsort(rows, kind="stable")
    firsts = np.searchsorted(rows[order], np.arange(count + 1))
    return firsts, (columns[order] * _LANES).astype(np.int32), values[order]


@inline
def _row_product(matrix: _Sparse, row: int, vectors: Floats, at: int, total: Vector) -> Vector:
    firsts, offsets, values = matrix
    for entry in range(np.uintp(firsts[row]), np.uintp(firsts[row + 1])):
        total = total + load(vectors, at + offsets[entry], _LANES) * values[entry]
    return total


@inline
def _add(array: Floats, at: int, vector: Vector) -> None:
    store(array, at, load(array, at, _LANES) + vector)


@kernel
def _softmax(likelihoods: Floats, priors: Floats, weight: float, slopes: Floats) -> None:
    steps, senones, _ = likelihoods.shape
    for step in range(steps):
        at = step * senones * _LANES
        total = splat(0.0, _LANES)
        for senone in range(senones):
            total = total + load(likelihoods, at + senone * _LANES, _LANES) * priors[senone]
        scale = splat(weight, _LANES) / total
        for senone in range(senones):
            joint = load(likelihoods, at + senone * _LANES, _LANES) * priors[senone]
            store(slopes, at + senone * _LANES, joint * scale)


@kernel
def _denominator(
    likelihoods: Floats, units: Ints, unigram: Floats, into: _Sparse, onward: _Sparse, slopes: Floats
) -> Floats:
    """Add the senones' posteriors to `slopes`. Returns each step's factor of the total."""
    steps, senones, _ = likelihoods.shape
    size = len(units) * _LANES
    forward = np.empty((steps + 1) * size, np.float32)
    totals = np.empty((steps, _LANES), np.float32)
    for unit in range(len(units)):
        store(forward, unit * _LANES, splat(unigram[unit], _LANES))
    for step in range(steps):
        before, after, now = step * size, (step + 1) * size, step * senones * _LANES
        total = splat(0.0, _LANES)
        for unit in range(len(units)):
            leaked = splat(_LEAK * unigram[unit], _LANES)
            arriving = _row_product(into, unit, forward, before, leaked)
            entry = load(likelihoods, now + units[unit, 0] * _LANES, _LANES)
            loop = load(likelihoods, now + units[unit, 1] * _LANES, _LANES)
            mass = arriving * entry + load(forward, before + unit * _LANES, _LANES) * loop
            store(forward, after + unit * _LANES, mass)
            total = total + mass
        store(totals, step * _LANES, total)
        scale = splat(1.0, _LANES) / total
        for at in range(after, after + size, _LANES):
            store(forward, at, load(forward, at, _LANES) * scale)

    backward = np.ones(size, np.float32)
    entering = np.empty(size, np.float32)
    for step in range(steps - 1, -1, -1):
        before, after, now = step * size, (step + 1) * size, step * senones * _LANES
        scale = splat(1.0, _LANES) / load(totals, step * _LANES, _LANES)
        leaked = splat(0.0, _LANES)
        for unit in range(len(units)):
            at = unit * _LANES
            entry_at, loop_at = now + units[unit, 0] * _LANES, now + units[unit, 1] * _LANES
            rest = load(backward, at, _LANES)
            staying = rest * scale * load(likelihoods, loop_at, _LANES)
            entered = rest * scale * load(likelihoods, entry_at, _LANES)
            stayed = staying * load(forward, before + at, _LANES)
            _add(slopes, loop_at, stayed)
            _add(slopes, entry_at, rest * load(forward, after + at, _LANES) - stayed)
            store(backward, at, staying)
            store(entering, at, entered)
            leaked = leaked + entered * (_LEAK * unigram[unit])
        for unit in range(len(units)):
            _add(backward, unit * _LANES, _row_product(onward, unit, entering, 0, leaked))
    return totals


@kernel
def _numerator(
    likelihoods: Floats,
    table: Ints,
    labels: Ints,
    units: Ints,
    tolerance: int,
    weight: float,
    slopes: Floats,
    boost: float,
) -> float:
    """Take `weight` times the posteriors from `slopes`. Returns the log of the rows' totals."""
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
