"""The processes that train one model together: one, or all that `torchrun` has started.

Each runs the whole of training, with the same random numbers. Work on single recordings is divided
and its results are exchanged, so all hold the same corpus and no folder need be shared. Floats can
differ between machines, so a choice that rests on them is made from exchanged values.
"""

import importlib
import itertools
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from datetime import timedelta
from typing import TypeVar

import torch
from torch import Tensor, distributed, nn
from torch.distributed import PrefixStore  # type: ignore[attr-defined]
from torch.distributed.rendezvous import rendezvous

from senone import parallel
from senone.errors import SenoneError
from senone.precision import best_device
from senone.progress import Track, quietly

T = TypeVar("T")
R = TypeVar("R")

_CPU = torch.device("cpu")
_PATIENCE = timedelta(hours=2)  # A process that dies is noticed at once; this is for a slow one.
_STREAMED, _GATHERED = 16, 512  # Results from each process in one exchange.
_joins = itertools.count()


@dataclass(frozen=True)
class Team:
    """Every process must call the same methods in the same order."""

    track: Track = quietly
    device: torch.device = _CPU
    rank: int = 0
    size: int = 1
    first_on_machine: bool = True

    @staticmethod
    @contextmanager
    def joined(track: Track) -> Iterator["Team"]:
        """With the processes that torchrun names in the environment. Only the first reports."""
        size, local_rank = parallel.launched("WORLD_SIZE"), parallel.launched("LOCAL_RANK")
        device = best_device(local_rank)
        if size < 2:
            yield Team(track, device)
            return
        if device.type == "cuda":
            if parallel.launched("LOCAL_WORLD_SIZE") > torch.cuda.device_count():
                raise SenoneError("There are more processes than GPUs. Use --nproc-per-node=gpu.")
            torch.cuda.set_device(device)
        is_ours = not distributed.is_initialized()
        if is_ours:
            _connect("cpu:gloo,cuda:nccl" if device.type == "cuda" else "gloo")
        try:
            rank = distributed.get_rank()
            yield Team(quietly if rank else track, device, rank, size, not local_rank)
        except RuntimeError as error:
            if isinstance(error, distributed.DistError) or "gloo" in str(error):
                raise SenoneError(
                    "Another process of this run has stopped. Run the same command to resume."
                ) from error
            raise
        finally:
            if is_ours:
                distributed.destroy_process_group()

    def each(
        self, job: Callable[[T], R], items: Sequence[T], block: int = _STREAMED
    ) -> Iterator[tuple[T, R | SenoneError]]:
        """As `parallel.each`, with each item done by one process."""
        mine = (result for _, result in parallel.each(job, items[self.rank :: self.size]))
        block = block if self.size > 1 else 1
        for first in range(0, len(items), block * self.size):
            shares = self.everyone(list(itertools.islice(mine, block)))
            for at, item in enumerate(items[first : first + block * self.size]):
                yield item, shares[at % self.size][at // self.size]

    def map(self, job: Callable[[T], R], items: Sequence[T], label: str = "") -> list[R]:
        """All the results of `each`, shown in progress if there is a `label`. A fault is raised."""
        track = self.track if label and items else quietly
        results = []
        for _, result in track(self.each(job, items, _GATHERED), label, len(items)):
            if isinstance(result, SenoneError):
                raise result
            results.append(result)
        return results

    def everyone(self, value: T) -> list[T]:
        """Each process's value, by rank."""
        values = [value] * self.size
        if self.size > 1:
            distributed.all_gather_object(values, value)
        return values

    def agree(self, value: T, source: int = 0) -> T:
        """The value of the process of rank `source`."""
        values = [value]
        if self.size > 1:
            distributed.broadcast_object_list(values, source)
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
            distributed.all_reduce(tensor)
        return tensor

    def copy_first(self, module: nn.Module) -> None:
        """Give `module` the first process's weights, from which rounding lets the others drift."""
        for tensor in module.state_dict().values() if self.size > 1 else ():
            distributed.broadcast(tensor, 0)

    def portion(self, batch_size: int, least: int) -> int:
        """Of a batch, for one process. With many processes the whole batch grows instead."""
        return max(batch_size // self.size, min(batch_size, least))

    def in_step(
        self, batches: Iterable[T], measure: Callable[[T], int]
    ) -> Iterator[tuple[T | None, int]]:
        """Each batch, or None while others still have some, and the `measure` of them all."""
        for batch in itertools.chain(batches, itertools.repeat(None)):
            busy, size = self.total(batch is not None, 0 if batch is None else measure(batch))
            if not busy:
                return
            yield batch, int(size)


ALONE = Team()


def _connect(backend: str) -> None:
    # Imported any later, this module keeps the group alive, whose threads then abort the exit.
    importlib.import_module("torch.distributed.nn")
    store, rank, size = next(rendezvous("env://", timeout=_PATIENCE))
    # torchrun keeps its store across restarts and trainings, with the old addresses in it.
    prefix = f"{parallel.launched('TORCHELASTIC_RESTART_COUNT')}/{next(_joins)}"
    distributed.init_process_group(
        backend, store=PrefixStore(prefix, store), rank=rank, world_size=size, timeout=_PATIENCE
    )
