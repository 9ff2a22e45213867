"""The processes that train one model together: one, or all that `torchrun` has started.

Each runs the whole of training, with the same random numbers. Work on single recordings is divided
and its results are exchanged, so all hold the same corpus and no folder need be shared. Floats can
differ between machines, so a choice that rests on them is made from exchanged values.
"""

import importlib
import itertools
import time
import uuid
from collections import deque
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from datetime import timedelta
from typing import Any

import torch
from torch import Tensor, distributed, nn

from senone.base import parallel
from senone.base.device import best_device
from senone.base.parallel import launched
from senone.base.progress import Track, quietly
from senone.errors import SenoneError

_MOST_RESULTS, _MOST_BYTES = 512, 4 << 20  # That wait, from each process.
_PATIENCE = timedelta(hours=2)  # A process that dies is noticed at once; this is for a slow one.


@dataclass(frozen=True)
class ProcessGroup:
    """Exchanges between the processes. Each must call the same methods in the same order."""

    rank: int = 0
    size: int = 1
    first_on_machine: bool = True
    cpu_group: Any = None  # torch's, if its default group is for GPUs alone.

    def all_gather[T](self, value: T) -> list[T]:
        """Each process's value, by rank."""
        values = [value] * self.size
        if self.size > 1:
            distributed.all_gather_object(values, value, self.cpu_group)
        return values

    def broadcast[T](self, value: T, source: int = 0) -> T:
        """The value of the process of rank `source`."""
        values = [value]
        if self.size > 1:
            distributed.broadcast_object_list(values, source, self.cpu_group)
        return values[0]

    def broadcast_weights(self, module: nn.Module) -> None:
        """Give `module` the first process's weights, from which rounding lets the others drift."""
        for tensor in module.state_dict().values() if self.size > 1 else ():
            distributed.broadcast(tensor, 0)

    def all_reduce(self, tensor: Tensor) -> Tensor:
        """Sums in place."""
        if self.size > 1:
            distributed.all_reduce(tensor, group=self.cpu_group if tensor.is_cpu else None)
        return tensor

    def total(self, *numbers: float) -> list[float]:
        if self.size == 1:
            return list(numbers)
        return self.all_reduce(torch.tensor(numbers, dtype=torch.float64)).tolist()

    def check_same(self, value: object, what: str) -> None:
        for rank, theirs in enumerate(values := self.all_gather(value)):
            if theirs != values[0]:
                raise SenoneError(
                    f"Processes 0 and {rank} have different {what}. Give every machine the same "
                    "version of senone, the same command, and a full copy of its files."
                )

    def portion(self, batch_size: int, least: int) -> int:
        """Of a batch, for one process. With many processes the whole batch grows instead."""
        return max(batch_size // self.size, min(batch_size, least))

    def in_step[T](
        self, batches: Iterable[T], measure: Callable[[T | None], Sequence[int]]
    ) -> Iterator[tuple[T | None, list[float]]]:
        """Each batch, or None while others still have some, and the totals of their `measure`."""
        for batch in itertools.chain(batches, itertools.repeat(None)):
            busy, *totals = self.total(batch is not None, *measure(batch))
            if not busy:
                return
            yield batch, totals


ALONE = ProcessGroup()


@dataclass(frozen=True)
class Workers:
    """Divides jobs among the processes and their threads. Every process gets every result."""

    group: ProcessGroup = ALONE
    track: Track = quietly

    def each[T, R](
        self, job: Callable[[T], R], items: Sequence[T]
    ) -> Iterator[tuple[T, R | SenoneError]]:
        """As `parallel.each`, with each item done by one process."""
        rank, size = self.group.rank, self.group.size
        mine = parallel.each(job, items[rank::size])
        if size == 1:
            yield from mine
            return
        waiting = [deque[R | SenoneError]() for _ in range(size)]
        for item, queue in zip(items, itertools.cycle(waiting)):
            if not queue:
                fresh = _top_up(waiting[rank], (result for _, result in mine))
                for theirs, results in zip(waiting, self.group.all_gather(fresh), strict=True):
                    theirs.extend(results)
            yield item, queue.popleft()

    def map[T, R](self, job: Callable[[T], R], items: Sequence[T], label: str = "") -> list[R]:
        """All the results of `each`, shown in progress if there is a `label`. A fault is raised."""
        track = self.track if label and items else quietly
        return list(parallel.results(track(self.each(job, items), label, len(items))))


def _top_up[R](waiting: Sequence[R], results: Iterator[R]) -> list[R]:
    """The results to send. Frames are arrays, and an hour's are large."""
    fresh, held = list[R](), sum(getattr(result, "nbytes", 0) for result in waiting)
    for result in itertools.islice(results, (held < _MOST_BYTES) * (_MOST_RESULTS - len(waiting))):
        fresh.append(result)
        if (held := held + getattr(result, "nbytes", 0)) >= _MOST_BYTES:
            break
    return fresh


@contextmanager
def joined() -> Iterator[tuple[ProcessGroup, torch.device]]:
    """Connect to the other processes, if torchrun has started any, and choose this one's device."""
    size, local_rank = launched("WORLD_SIZE"), launched("LOCAL_RANK")
    if launched("LOCAL_WORLD_SIZE") > torch.cuda.device_count() > 0:
        raise SenoneError("There are more processes than GPUs. Use --nproc-per-node=gpu.")
    device = best_device(local_rank)
    with _explained(), ExitStack() as cleanup:
        if size < 2:
            yield ALONE, device
            return
        if device.type == "cuda":
            torch.cuda.set_device(device)
        cpu_group = None
        if distributed.is_initialized():
            cpu_group = distributed.new_group(backend="gloo", timeout=_PATIENCE)
        else:
            _connect("cpu:gloo,cuda:nccl" if device.type == "cuda" else "gloo")
        if device.type == "cpu":
            cleanup.callback(distributed.destroy_process_group, cpu_group)
        group = ProcessGroup(distributed.get_rank(), size, not local_rank, cpu_group)
        group.check_same(device.type, "kinds of device")
        yield group, device
        if device.type != "cpu":  # After a failure, NCCL would wait here for the others.
            distributed.destroy_process_group(cpu_group)


def _connect(backend: str) -> None:
    # Imported any later, this module keeps the group alive, whose threads then abort the exit.
    importlib.import_module("torch.distributed.nn")
    library: Any = distributed
    store, rank, size = next(library.rendezvous("env://", timeout=_PATIENCE))
    store = library.PrefixStore(_fresh_prefix(store, rank, size), store)
    distributed.init_process_group(backend, None, _PATIENCE, size, rank, store)


def _fresh_prefix(store: Any, rank: int, size: int) -> str:
    """torchrun keeps its store across restarts, and torch would dial the dead addresses in it.

    Its count of restarts is no prefix, since each machine keeps its own. So each process calls with
    a new name, and the first answers until all have heard it.
    """
    name, deadline = uuid.uuid4().hex, time.monotonic() + _PATIENCE.total_seconds()
    if rank:
        store.set(f"call/{rank}", name)
        prefix: str = store.get(f"answer/{name}").decode()
        store.add(f"heard/{prefix}", 1)
        return prefix
    while store.add(f"heard/{name}", 0) < size - 1:
        if time.monotonic() > deadline:
            raise SenoneError("Some processes never joined. Check that each machine has started.")
        for call in (f"call/{other}" for other in range(1, size)):
            if store.check([call]):
                store.set(f"answer/{store.get(call).decode()}", name)
        time.sleep(0.05)
    return name


@contextmanager
def _explained() -> Iterator[None]:
    try:
        yield
    except torch.OutOfMemoryError:
        raise SenoneError(
            "The GPU is out of memory. Lower finetune.batch_size, or train on the CPU by setting "
            'CUDA_VISIBLE_DEVICES="".'
        ) from None
    except RuntimeError as error:
        if "gloo" not in str(error).lower() and not type(error).__name__.startswith("Dist"):
            raise
        raise SenoneError(
            "Lost contact with another process. If that has stopped, run the same command to "
            f"resume. torch says: {error}"
        ) from error
