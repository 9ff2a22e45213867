"""Spreads files over the cores. Threads suffice, since codecs and kernels release the GIL."""

import os
import sys
from collections import deque
from collections.abc import Callable, Iterable, Iterator, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import suppress
from pathlib import Path

from senone.errors import SenoneError

_ASSUMED_MEMORY = 16 << 30
_MOST_THREADS = 16  # Past this, the Python between the kernels is what takes the time.


def each[T, R](job: Callable[[T], R], items: Sequence[T]) -> Iterator[tuple[T, R | SenoneError]]:
    """Each item in order, with its result or its fault. Only a few are ever done ahead."""

    def attempt(item: T) -> tuple[T, R | SenoneError]:
        try:
            return item, job(item)
        except SenoneError as error:
            return item, error

    threads = min(_thread_count(), len(items))
    if threads < 2:
        yield from map(attempt, items)
        return
    pool, running = ThreadPoolExecutor(threads), deque[Future[tuple[T, R | SenoneError]]]()
    try:
        for item in items:
            running.append(pool.submit(attempt, item))
            if len(running) > 2 * threads:
                yield running.popleft().result()
        while running:
            yield running.popleft().result()
    finally:
        pool.shutdown(wait=False, cancel_futures=True)


def in_threads[R](job: Callable[[slice], R], count: int, threads: int) -> list[R]:
    """Divide `count` like items evenly. The calling thread takes the first part."""
    parts = max(min(threads, count), 1)
    first, *others = (slice(count * n // parts, count * (n + 1) // parts) for n in range(parts))
    with ThreadPoolExecutor(parts) as pool:
        later = pool.map(job, others)
        return [job(first), *later]


def results[T, R](done: Iterable[tuple[T, R | SenoneError]]) -> Iterator[R]:
    """For a job that should not fail: a fault is raised."""
    for _, result in done:
        if isinstance(result, SenoneError):
            raise result
        yield result


def core_count() -> int:
    return os.process_cpu_count() or 1


def memory_size() -> int:
    """The bytes that this process may use: the machine's, or its container's, or its own limit."""
    if sys.platform == "win32":
        return _ASSUMED_MEMORY
    import resource

    sizes = [os.sysconf("SC_PAGE_SIZE") * os.sysconf("SC_PHYS_PAGES")]
    sizes += (resource.getrlimit(kind)[0] for kind in (resource.RLIMIT_AS, resource.RLIMIT_DATA))
    with suppress(OSError, ValueError):
        sizes.append(int(Path("/sys/fs/cgroup/memory.max").read_text()))
    return min(size for size in sizes if size > 0)


def launched(variable: str) -> int:
    """What torchrun has told this process, such as its RANK, or 0 if it was not started so."""
    return int(os.environ.get(variable, 0)) if "LOCAL_RANK" in os.environ else 0


def _thread_count() -> int:
    """OMP_NUM_THREADS limits these threads as it does torch's."""
    wanted = os.environ.get("OMP_NUM_THREADS", "")
    return min(int(wanted) if wanted.isdecimal() else core_count(), _MOST_THREADS)
