"""The sums of MMI in torch's own operations, for a GPU. On a CPU the kernels are far faster.

Tensors have the shape (steps, senones or states, rows). Nothing here waits for the device.
"""

from collections.abc import Callable, Sequence

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional

from senone.base.arrays import Ints
from senone.training.data.loader import to_device
from senone.training.nnet.lfmmi.denominator import LANES, LEAK, Bigram, Sparse

_Move = Callable[[Tensor], Tensor]


def numerator_posteriors(likelihoods: Tensor, lattice: Sequence[Tensor]) -> tuple[Tensor, Tensor]:
    """The senones' posteriors, and each row's log total, from the arrays of a `Lattice`."""
    senones, lowest, highest, inside = lattice
    steps = len(likelihoods)
    # State s + 1 is segment s, and state 0 is before the row.
    segments = torch.arange(-1, steps, device=likelihoods.device)[:, None]
    allowed = (lowest.T[:, None] <= segments) & (segments <= highest.T[:, None])
    indices = [
        functional.pad(senones[:, :, part].T, (0, 0, 1, 0)).expand(steps, -1, -1) for part in (0, 1)
    ]
    entry, loop = (likelihoods.gather(1, index).double() * allowed for index in indices)
    *shares, log_total = _forward_backward(
        (segments + 1 == inside).double(),
        entry,
        loop,
        lambda mass: functional.pad(mass[:-1], (0, 0, 1, 0)),
        lambda mass: functional.pad(mass[1:], (0, 0, 0, 1)),
    )
    posteriors = torch.zeros_like(likelihoods)
    for index, share in zip(indices, shares, strict=True):
        posteriors.scatter_add_(1, index, share.float())
    return posteriors, log_total.float()


class Denominator:
    def __init__(self, units: Ints, bigram: Bigram, device: torch.device) -> None:
        unigram, into, onward = bigram
        self._senones = to_device(np.ascontiguousarray(units.T), device).unbind()
        self._unigram = to_device(unigram[:, None], device)
        self._into, self._onward = _product(into, device), _product(onward, device)

    def __call__(self, likelihoods: Tensor) -> tuple[Tensor, Tensor]:
        """As `numerator_posteriors`."""
        leak = LEAK * self._unigram
        entry, loop = (likelihoods.index_select(1, senones) for senones in self._senones)
        *shares, log_total = _forward_backward(
            self._unigram.repeat(1, likelihoods.shape[2]),
            entry,
            loop,
            lambda mass: self._into(mass) + leak,
            lambda mass: self._onward(mass) + (leak * mass).sum(dim=0),
        )
        posteriors = torch.zeros_like(likelihoods)
        for senones, share in zip(self._senones, shares, strict=True):
            posteriors.index_add_(1, senones, share)
        return posteriors, log_total


def _product(matrix: Sparse, device: torch.device) -> _Move:
    firsts, offsets, values = (to_device(array, device) for array in matrix)
    columns = offsets.long() // LANES
    return lambda mass: functional.embedding_bag(
        columns, mass, firsts[:-1], mode="sum", per_sample_weights=values
    )


def _forward_backward(
    start: Tensor, entry: Tensor, loop: Tensor, move: _Move, move_back: _Move
) -> tuple[Tensor, Tensor, Tensor]:
    """The chances of entering each state at each step and of staying in it, and the log totals."""
    forward, factors = [start], []
    for entering, staying in zip(entry.unbind(), loop.unbind(), strict=True):
        mass = torch.addcmul(move(forward[-1]) * entering, forward[-1], staying)
        factors.append(mass.sum(dim=0, keepdim=True))
        forward.append(mass / factors[-1])
    totals = torch.stack(factors)
    entry, loop = entry.div_(totals), loop.div_(totals)
    backward = [torch.ones_like(start)]
    for entering, staying in zip(entry.unbind()[:0:-1], loop.unbind()[:0:-1], strict=True):
        backward.append(torch.addcmul(move_back(backward[-1] * entering), backward[-1], staying))
    reached, rest = torch.stack(forward), torch.stack(backward[::-1])
    stayed = loop.mul_(reached[:-1]).mul_(rest)
    return rest.mul_(reached[1:]).sub_(stayed), stayed, totals.log().sum(dim=(0, 1))
