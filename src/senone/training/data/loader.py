"""Brings one process's part of a pass to the network's device."""

import multiprocessing
import sys
from collections.abc import Callable, Iterable, Iterator
from functools import partial
from typing import Any, NamedTuple

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor
from torch.utils.data import DataLoader, IterableDataset, get_worker_info

from senone.base.arrays import Ints
from senone.base.device import fastest_dtype
from senone.base.parallel import core_count, launched
from senone.training.data.batches import GAP, SHUFFLED_STEPS, Example, frame_batches, row_batches
from senone.training.distributed import ALONE, ProcessGroup
from senone.training.recipe import NetworkSettings

_MOST_WORKERS, _MOST_AHEAD = 8, 128
# A pass waits while the workers make their first batches, so even a small corpus is divided.
_STEPS_PER_WORKER = SHUFFLED_STEPS // _MOST_WORKERS


class ExampleSet(NamedTuple):
    """Utterances whose examples are made afresh, and so augmented anew, on each pass."""

    examples: Callable[[Ints, np.random.Generator], Iterable[Example]]  # Of these utterances.
    utterances: int
    steps: int  # In a pass, roughly.

    @staticmethod
    def of(examples: list[Example]) -> ExampleSet:
        steps = sum(len(example.labels) for example in examples)
        return ExampleSet(lambda numbers, _: (examples[n] for n in numbers), len(examples), steps)

    def repeated(self, times: int) -> ExampleSet:
        return ExampleSet(
            lambda numbers, rng: self.examples(numbers % self.utterances, rng),
            self.utterances * times,
            self.steps * times,
        )

    def part(self, steps: int, rng: np.random.Generator) -> ExampleSet:
        """Utterances at random, with about so many `steps`, or all of them if they have fewer."""
        if self.steps <= steps:
            return self
        chosen = rng.permutation(self.utterances)[: -(-self.utterances * steps // self.steps)]
        return ExampleSet(
            lambda numbers, rng: self.examples(chosen[numbers], rng), len(chosen), steps
        )

    def sample(self, count: int, rng: np.random.Generator) -> list[Example]:
        numbers = rng.permutation(self.utterances)[:count]
        return list(self.examples(numbers, np.random.default_rng(new_seed(rng))))


class Batch(NamedTuple):
    example: Example
    inputs: Tensor
    present: Tensor  # The steps that are not gaps.

    @staticmethod
    def of(example: Example, device: torch.device) -> Batch:
        inputs = to_device(example.inputs, device).to(fastest_dtype(device))
        return Batch(example, inputs, to_device(example.labels != GAP, device))

    @property
    def steps(self) -> int:
        return int(np.count_nonzero(self.example.labels != GAP))


def new_seed(rng: np.random.Generator) -> int:
    """For a generator that processes use differently, so that `rng` stays the same in all."""
    return int(rng.integers(1 << 62))


def to_device(array: NDArray[Any], device: torch.device) -> Tensor:
    """Without waiting for the device to finish its work."""
    tensor = torch.from_numpy(array)
    return (tensor.pin_memory() if device.type == "cuda" else tensor).to(device, non_blocking=True)


def feed(
    data: ExampleSet,
    settings: NetworkSettings,
    batch_size: int,
    device: torch.device,
    rng: np.random.Generator,
    group: ProcessGroup = ALONE,
    in_sequence: bool = False,
) -> Iterator[Batch]:
    """One pass, in batches for a network with these `settings`."""
    pack = row_batches if in_sequence or settings.hidden_context else frame_batches
    context = max(settings.input_context, settings.hidden_context)
    numbers, seed = rng.permutation(data.utterances)[group.rank :: group.size], new_seed(rng)

    def batches(worker: int, workers: int) -> Iterator[Example]:
        worker_rng = np.random.default_rng([seed, group.rank, worker])
        return pack(
            data.examples(numbers[worker::workers], worker_rng), batch_size, context, worker_rng
        )

    examples: Iterable[Example] = batches(0, 1)
    if workers := _worker_count(device, data.steps // group.size):
        examples = DataLoader(
            _Shards(batches),
            batch_size=None,
            num_workers=workers,
            collate_fn=lambda arrays: arrays,  # Tensors would need shared memory, which is scarce.
            multiprocessing_context="fork",
            generator=torch.Generator(),
            prefetch_factor=min(SHUFFLED_STEPS // batch_size + 1, _MOST_AHEAD),
        )
    return map(partial(Batch.of, device=device), examples)


def _worker_count(device: torch.device, steps: int) -> int:
    """A GPU learns faster than one core augments. Only a fork shares the corpus without a copy."""
    if device.type == "cpu" or sys.platform != "linux" or multiprocessing.current_process().daemon:
        return 0
    spare = core_count() // max(launched("LOCAL_WORLD_SIZE"), 1) - 1
    return max(min(spare, _MOST_WORKERS, steps // _STEPS_PER_WORKER + 1), 0)


class _Shards(IterableDataset[Example]):
    def __init__(self, batches: Callable[[int, int], Iterator[Example]]) -> None:
        self._batches = batches

    def __iter__(self) -> Iterator[Example]:
        worker = get_worker_info()
        assert worker
        return self._batches(worker.id, worker.num_workers)
