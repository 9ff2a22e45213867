"""The processes that train one model together: one, or all that `torchrun` has started.

Each runs the whole of training, with the same random numbers. Work on single recordings is divided
and its results are exchanged, so all hold the same corpus and no folder need be shared. Floats can
differ between machines, so a choice that rests on them is made from exchanged values.
"""

import itertools
from collections import deque
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from typing import Any, TypeVar

import torch
from torch import Tensor, distributed, nn

from senone import parallel
from senone.errors import SenoneError
from senone.progress import Track, quietly

T = TypeVar("T")
R = TypeVar("R")

_CPU = torch.device("cpu")
_MOST_RESULTS, _MOST_BYTES = 512, 4 << 20  # That wait, from each process.


@dataclass(frozen=True)
class Team:
    """Every process must call the same methods in the same order."""

    track: Track = quietly
    device: torch.device = _CPU
    rank: int = 0
    size: int = 1
    first_on_machine: bool = True
    group: Any = None  # For exchanges between the CPUs, if torch's default group will not do.

    def each(
        self, job: Callable[[T], R], items: Sequence[T]
    ) -> Iterator[tuple[T, R | SenoneError]]:
        """As `parallel.each`, with each item done by one process."""
        mine = parallel.each(job, items[self.rank :: self.size])
        if self.size == 1:
            yield from mine
            return
        waiting = [deque[R | SenoneError]() for _ in range(self.size)]
        for item, queue in zip(items, itertools.cycle(waiting)):
            if not queue:
                fresh = _top_up(waiting[self.rank], (result for _, result in mine))
                for theirs, results in zip(waiting, self.everyone(fresh), strict=True):
                    theirs.extend(results)
            yield item, queue.popleft()

    def map(self, job: Callable[[T], R], items: Sequence[T], label: str = "") -> list[R]:
        """All the results of `each`, shown in progress if there is a `label`. A fault is raised."""
        track = self.track if label and items else quietly
        return list(parallel.results(track(self.each(job, items), label, len(items))))

    def everyone(self, value: T) -> list[T]:
        """Each process's value, by rank."""
        values = [value] * self.size
        if self.size > 1:
            distributed.all_gather_object(values, value, self.group)
        return values

    def agree(self, value: T, source: int = 0) -> T:
        """The value of the process of rank `source`."""
        values = [value]
        if self.size > 1:
            distributed.broadcast_object_list(values, source, self.group)
        return values[0]

    def check_same(self, value: object, what: str) -> None:
        for rank, theirs in enumerate(values := self.everyone(value)):
            if theirs != values[0]:
                raise SenoneError(
                    f"Processes 0 and {rank} have different {what}. Give every machine the same "
                    "version of senone, the same command, and a full copy of its files."
                )

    def total(self, *numbers: float) -> list[float]:
        if self.size == 1:
            return list(numbers)
        return self.add_up(torch.tensor(numbers, dtype=torch.float64)).tolist()

    def add_up(self, tensor: Tensor) -> Tensor:
        """In place."""
        if self.size > 1:
            distributed.all_reduce(tensor, group=self.group if tensor.is_cpu else None)
        return tensor

    def copy_first(self, module: nn.Module) -> None:
        """Give `module` the first process's weights, from which rounding lets the others drift."""
        for tensor in module.state_dict().values() if self.size > 1 else ():
            distributed.broadcast(tensor, 0)

    def portion(self, batch_size: int, least: int) -> int:
        """Of a batch, for one process. With many processes the whole batch grows instead."""
        return max(batch_size // self.size, min(batch_size, least))

    def in_step(
        self, batches: Iterable[T], measure: Callable[[T | None], Sequence[int]]
    ) -> Iterator[tuple[T | None, list[float]]]:
        """Each batch, or None while others still have some, and the totals of their `measure`."""
        for batch in itertools.chain(batches, itertools.repeat(None)):
            busy, *totals = self.total(batch is not None, *measure(batch))
            if not busy:
                return
            yield batch, totals


ALONE = Team()


def _top_up(waiting: Sequence[R], results: Iterator[R]) -> list[R]:
    """The results to send. Frames are arrays, and an hour's are large."""
    fresh, held = list[R](), sum(getattr(own, "nbytes", 0) for own in waiting)
    for result in itertools.islice(results, (held < _MOST_BYTES) * (_MOST_RESULTS - len(waiting))):
        fresh.append(result)
        if (held := held + getattr(result, "nbytes", 0)) >= _MOST_BYTES:
            break
    return fresh
