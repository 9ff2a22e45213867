"""Packs labelled utterances into shuffled batches, in bounded memory. Each step appears once."""

from collections.abc import Iterable, Iterator
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from senone.base.arrays import Ints
from senone.training.recipe import ROW_STEPS

GAP = -1  # The label between utterances, where the network sees zeros.
UNSURE = -2  # The label of a step that the network hears, but that no loss counts.
SHUFFLED_STEPS = 1024 * ROW_STEPS

_Fields = list[NDArray[Any]]


class Example(NamedTuple):
    """An utterance or, with a leading axis of rows, a batch."""

    inputs: NDArray[Any]  # (steps, width)
    labels: Ints  # The senone at each step.
    units: Ints | None = None  # For sequence training: the HMM state at each step.


def row_batches(
    examples: Iterable[Example], batch_size: int, gap: int, rng: np.random.Generator
) -> Iterator[Example]:
    """About `batch_size` steps at a time, in rows of ROW_STEPS, with `gap` between utterances."""
    rows = max(1, round(batch_size / ROW_STEPS))
    left: _Fields = []  # Too few for a batch, which would move the weights as far as a full one.
    for pool in _pools(examples, gap):
        padding = _gap(pool, -len(pool[0]) % ROW_STEPS)
        cut = [
            np.concatenate(pair).reshape(-1, ROW_STEPS, *pair[0].shape[1:])
            for pair in zip(pool, padding, strict=True)
        ]
        if left:
            cut = [np.concatenate(pair) for pair in zip(left, cut, strict=True)]
        order = rng.permutation(np.flatnonzero((cut[1] >= 0).any(axis=1)))
        *full, rest = np.split(order, range(rows, len(order) + 1, rows))
        for chosen in full:
            yield Example(*(field[chosen] for field in cut))
        left = [field[rest] for field in cut]
    if left and len(left[0]):
        yield Example(*left)


def frame_batches(
    examples: Iterable[Example], batch_size: int, context: int, rng: np.random.Generator
) -> Iterator[Example]:
    """`batch_size` single steps at a time, each a row, already spliced with its `context`."""
    offsets = np.arange(-context, context + 1)
    for inputs, labels, *_ in _pools(examples, context):
        order = rng.permutation(np.flatnonzero(labels >= 0))
        if not len(order):
            continue
        # A last step on its own joins the batch before it: one step cannot be normalised.
        edges = range(batch_size, len(order) - (batch_size > 1), batch_size)
        for steps in np.split(order, edges):
            # Before the first utterance, a negative index finds the gap after the last.
            windows = inputs[steps[:, None] + offsets].reshape(len(steps), 1, -1)
            yield Example(windows, labels[steps, None])


def _pools(examples: Iterable[Example], gap: int) -> Iterator[_Fields]:
    """Join whole utterances, each followed by a gap."""
    pool: list[_Fields] = []
    steps = 0
    for example in examples:
        fields = [field for field in example if field is not None]
        pool += fields, _gap(fields, gap)
        steps += len(example.labels)
        if steps >= SHUFFLED_STEPS:
            yield [np.concatenate(field) for field in zip(*pool, strict=True)]
            pool, steps = [], 0
    if steps:
        yield [np.concatenate(field) for field in zip(*pool, strict=True)]


def _gap(like: _Fields, steps: int) -> _Fields:
    inputs, *labels = like
    zeros = np.zeros((steps, inputs.shape[1]), inputs.dtype)
    return [zeros, *(np.full(steps, GAP) for _ in labels)]
