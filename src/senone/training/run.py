"""Where a training run computes, and what makes it repeatable. Nothing here is about speech."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field, replace

import numpy as np
import torch
from threadpoolctl import threadpool_limits

from senone.base.progress import Track, quietly
from senone.training.checkpoints import NO_CHECKPOINTS, Checkpoints
from senone.training.distributed import ALONE, ProcessGroup, Workers

_CPU = torch.device("cpu")


@dataclass(frozen=True)
class Run:
    seed: int = 0
    device: torch.device = _CPU
    group: ProcessGroup = ALONE
    track: Track = quietly
    checkpoints: Checkpoints = NO_CHECKPOINTS
    rng: np.random.Generator = field(default_factory=np.random.default_rng)

    @property
    def workers(self) -> Workers:
        return Workers(self.group, self.track)

    @contextmanager
    def seeded(self) -> Iterator[Run]:
        """Start every random choice from the seed, and leave torch's generator as it was found."""
        # numpy's matrices here are small, so more BLAS threads would only spin.
        with threadpool_limits(1, "blas"), torch.random.fork_rng([]):
            torch.default_generator.manual_seed(self.seed)
            yield replace(self, rng=np.random.default_rng(self.seed))

    def depending_on(self, *values: object) -> Run:
        """For work whose checkpoints are good only for these `values`."""
        return replace(self, checkpoints=self.checkpoints.keyed(self.seed, *values))
