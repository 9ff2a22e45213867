"""Connects the processes that torchrun has started, as a team."""

import importlib
import time
import uuid
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from datetime import timedelta
from typing import Any

import torch
from torch import distributed

from senone.device import best_device
from senone.errors import SenoneError
from senone.parallel import launched
from senone.progress import Track, quietly
from senone.training.team import Team

_PATIENCE = timedelta(hours=2)  # A process that dies is noticed at once; this is for a slow one.


@contextmanager
def joined(track: Track) -> Iterator[Team]:
    """Without torchrun, the team is this process. Only the first process shows progress."""
    size, local_rank = launched("WORLD_SIZE"), launched("LOCAL_RANK")
    if launched("LOCAL_WORLD_SIZE") > torch.cuda.device_count() > 0:
        raise SenoneError("There are more processes than GPUs. Use --nproc-per-node=gpu.")
    device = best_device(local_rank)
    with _explained(), ExitStack() as cleanup:
        if size < 2:
            yield Team(track, device)
            return
        if device.type == "cuda":
            torch.cuda.set_device(device)
        group = None
        if distributed.is_initialized():  # The caller's group may be for GPUs alone.
            group = distributed.new_group(backend="gloo", timeout=_PATIENCE)
        else:
            _connect("cpu:gloo,cuda:nccl" if device.type == "cuda" else "gloo")
        if device.type == "cpu":
            cleanup.callback(distributed.destroy_process_group, group)
        rank = distributed.get_rank()
        team = Team(quietly if rank else track, device, rank, size, not local_rank, group)
        team.check_same(device.type, "kinds of device")
        yield team
        if device.type != "cpu":  # After a failure, NCCL would wait here for the others.
            distributed.destroy_process_group(group)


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


def _connect(backend: str) -> None:
    # Imported any later, this module keeps the group alive, whose threads then abort the exit.
    importlib.import_module("torch.distributed.nn")
    library: Any = distributed
    store, rank, size = next(library.rendezvous("env://", timeout=_PATIENCE))
    store = library.PrefixStore(_fresh_prefix(store, rank, size), store)
    distributed.init_process_group(backend, None, _PATIENCE, size, rank, store)


def _fresh_prefix(store: Any, rank: int, size: int) -> str:
    """torchrun keeps its store across restarts, with the dead processes' addresses in it.

    So each process calls with a new name, and the first answers until all have heard it.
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
