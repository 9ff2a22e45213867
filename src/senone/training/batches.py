"""Packs labelled utterances into shuffled batches of equal rows, in bounded memory."""

from collections.abc import Iterable, Iterator
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from senone.arrays import Ints

ROW_STEPS = 96
GAP = -1  # The label between utterances, where the network sees zeros.
_SHUFFLED_ROWS = 2048


class Example(NamedTuple):
    """An utterance or, with a leading axis of rows, a batch."""

    inputs: NDArray[Any]  # (steps, width)
    labels: Ints  # The senone at each step.
    units: Ints | None = None  # For sequence training: the HMM state at each step.


def batches(
    examples: Iterable[Example], batch_size: int, gap_steps: int, rng: np.random.Generator
) -> Iterator[Example]:
    """Every step of `examples` appears once. A batch has about `batch_size` steps."""
    rows = max(1, round(batch_size / ROW_STEPS))
    pool_steps = max(1, _SHUFFLED_ROWS // rows) * rows * ROW_STEPS
    pool: list[list[NDArray[Any]]] = []
    steps = 0
    for example in examples:
        fields = [field for field in example if field is not None]
        pool += fields, _gap(fields, gap_steps)
        steps += len(example.labels) + gap_steps
        if steps >= pool_steps:
            joined = [np.concatenate(field) for field in zip(*pool, strict=True)]
            yield from _deal([field[:pool_steps] for field in joined], rows, rng)
            pool, steps = [[field[pool_steps:] for field in joined]], steps - pool_steps
    if steps > gap_steps:
        pool.append(_gap(pool[0], -steps % ROW_STEPS))
        yield from _deal([np.concatenate(field) for field in zip(*pool, strict=True)], rows, rng)


def _gap(like: list[NDArray[Any]], steps: int) -> list[NDArray[Any]]:
    inputs, *labels = like
    zeros = np.zeros((steps, inputs.shape[1]), inputs.dtype)
    return [zeros, *(np.full(steps, GAP) for _ in labels)]


def _deal(fields: list[NDArray[Any]], rows: int, rng: np.random.Generator) -> Iterator[Example]:
    """Sizes stay at `rows`, but for the last: each new shape makes torch choose new kernels."""
    cut = [field.reshape(-1, ROW_STEPS, *field.shape[1:]) for field in fields]
    order = rng.permutation(np.flatnonzero((cut[1] != GAP).any(axis=1)))
    for start in range(0, len(order), rows):
        yield Example(*(field[order[start : start + rows]] for field in cut))
