"""Times jobs that take turns."""

import importlib.util
import os
import resource
import subprocess
import time

from common import row


def cpu_seconds():
    children = resource.getrusage(resource.RUSAGE_CHILDREN)
    return time.process_time() + children.ru_utime + children.ru_stime


def race(jobs, rounds, repeats=1):
    """The least CPU time of each."""
    best = [float("inf")] * len(jobs)
    for _ in range(rounds):
        for index, job in enumerate(jobs):
            start = cpu_seconds()
            for _ in range(repeats):
                job()
            best[index] = min(best[index], (cpu_seconds() - start) / repeats)
    return best


def have(name, packages):
    if not (present := all(map(importlib.util.find_spec, packages.split()))):
        row("skipped", f"{name}: install the bench extra", "", "", "")
    return present


def run(*command, **variables):
    """On one thread."""
    # These two are set on some machines, and slow Kaldi down.
    unwanted = "OPENBLAS_CORETYPE", "OPENBLAS_L2_SIZE"
    environment = {k: v for k, v in os.environ.items() if k not in unwanted}
    environment |= {"OMP_NUM_THREADS": "1"} | variables
    return subprocess.run(
        list(map(str, command)), env=environment, check=True, capture_output=True, text=True
    ).stdout
