"""Boosted lattice-free maximum mutual information (Povey and others, 2008 and 2016).

The numerator sums over the aligned sequence of units, letting each boundary move a little. The
denominator sums over all sequences, weighted by a bigram of units. As units are tied triphone
states, that bigram spans three or four phones, and needs no graph compiler.
"""

from collections.abc import Sequence
from typing import Any

import numpy as np
import torch
from torch import Tensor

from senone.base.arrays import Floats, Ints
from senone.training.data.batches import Example
from senone.training.data.loader import to_device
from senone.training.nnet.lfmmi.denominator import (
    LANES,
    add_denominator,
    set_to_softmax,
    unit_bigram,
)
from senone.training.nnet.lfmmi.gpu import Denominator, numerator_posteriors
from senone.training.nnet.lfmmi.numerator import Lattice, subtract_numerator
from senone.training.nnet.lfmmi.replay import Replay

_FLOOR = -25.0  # Nats below the best senone. Lower products would be denormal, and slow.
_TOLERANCE_FRAMES = 3


class MutualInformation:
    """A loss: MMI, plus `smoothing` times the cross-entropy to the aligned senones.

    `units` holds each unit's (entry, loop) senones, and `sequences` each utterance's units. The
    right senones are marked down by `boost` nats in the denominator, so they must win by a margin.
    `silence` is the units of a pause.
    """

    def __init__(
        self,
        units: Ints,
        sequences: Sequence[Ints],
        log_priors: Floats,
        stride: int,
        boost: float,
        smoothing: float,
        gpu: torch.device | None = None,
        silence: Sequence[int] = (),
    ) -> None:
        self._units = units.astype(np.int64)
        # Sorted by how often they occur, neighbours have about as many arcs, which a CPU foresees.
        order = np.argsort(
            -np.bincount(np.concatenate(sequences), minlength=len(units)), stable=True
        )
        ranks = np.argsort(order)
        self._bigram = unit_bigram([ranks[sequence] for sequence in sequences], len(units))
        self._sorted_units = self._units[order]
        self._priors = np.exp(log_priors).astype(np.float32)
        self._tolerance = max(_TOLERANCE_FRAMES // stride, 1)
        self._pauses = np.isin(np.arange(len(units)), silence)
        self._forward: Floats = np.empty(0)
        self._boost = boost
        self._smoothing = smoothing
        self._gpu_denominator = gpu and Denominator(self._sorted_units, self._bigram, gpu)
        self._gpu_priors = to_device(self._priors[:, None], gpu or torch.device("cpu"))
        self._replay = Replay(self._by_torch)

    def __call__(self, scores: Tensor, batch: Example) -> Tensor:
        """The MMI term summed over (rows, steps, senones) `scores`, with both terms' gradient."""
        assert batch.units is not None
        with torch.no_grad():
            if self._gpu_denominator:
                value, gradient = self._on_gpu(scores, batch.labels, batch.units)
            else:
                total, gradient = 0.0, torch.empty_like(scores)
                for first in range(0, len(scores), LANES):
                    rows = slice(first, first + LANES)
                    labels, units = batch.labels[rows], batch.units[rows]
                    total += self._group(scores[rows], labels, units, gradient[rows])
                value = torch.tensor(total)
        loss: Tensor = _WithGradient.apply(scores, value, gradient)  # type: ignore[no-untyped-call]
        return loss

    def _on_gpu(self, scores: Tensor, labels: Ints, units: Ints) -> tuple[Tensor, Tensor]:
        lattice = Lattice.of(self._units, labels, units, self._tolerance, self._pauses)
        arrays = (to_device(array, scores.device) for array in (labels, *lattice))
        values, gradient = self._replay(scores, *arrays)
        return values.sum(), gradient

    def _by_torch(self, scores: Tensor, labels: Tensor, *lattice: Tensor) -> tuple[Tensor, Tensor]:
        """Each row's value and gradient."""
        assert self._gpu_denominator
        aligned = labels.T[:, None].long()
        gaps = aligned < 0
        likelihoods = _likelihoods(scores).permute(1, 2, 0).contiguous().masked_fill_(gaps, 1)
        slopes = likelihoods * self._gpu_priors
        slopes *= self._smoothing / slopes.sum(dim=1, keepdim=True)
        right, numerator = numerator_posteriors(likelihoods, lattice)
        right.masked_fill_(gaps, 0)
        rivals, denominator = self._gpu_denominator(likelihoods * torch.exp(-self._boost * right))
        slopes.scatter_add_(1, aligned.clamp(min=0), slopes.new_full(gaps.shape, -self._smoothing))
        slopes.add_(rivals).sub_(right).masked_fill_(gaps, 0)
        return denominator - numerator, torch.empty_like(scores).copy_(slopes.permute(2, 0, 1))

    def _room(self, steps: int) -> Floats:
        """Kept between batches: the system would take as long to map it as the sums take."""
        if len(self._forward) <= steps:
            self._forward = torch.empty(steps + 1, len(self._units), LANES).numpy()
        return self._forward

    def _group(self, scores: Tensor, labels: Ints, units: Ints, gradient: Tensor) -> float:
        rows, steps, senones = scores.shape
        lanes = torch.empty(steps * senones, LANES)
        lanes[:, :rows], lanes[:, rows:] = _likelihoods(scores).flatten(1).T, 1
        likelihoods = lanes.view(steps, senones, LANES).numpy()
        gap_rows, gap_steps = np.nonzero(labels < 0)
        likelihoods[gap_steps, :, gap_rows] = 1
        slopes = np.empty_like(likelihoods)
        set_to_softmax(likelihoods, self._priors, self._smoothing, slopes)
        lattice = Lattice.of(self._units, labels, units, self._tolerance, self._pauses)
        known_rows, known_steps = np.nonzero(labels >= 0)
        slopes[known_steps, labels[known_rows, known_steps], known_rows] -= self._smoothing
        numerator = subtract_numerator(likelihoods, lattice, units, float(self._boost), slopes)
        factors = add_denominator(
            likelihoods, self._sorted_units, *self._bigram, slopes, self._room(steps)
        )
        slopes[gap_steps, :, gap_rows] = 0
        gradient.copy_(torch.from_numpy(slopes).flatten(0, 1)[:, :rows].T.view(scores.shape))
        return float(np.log(factors[:, :rows]).sum() - numerator)


def _likelihoods(scores: Tensor) -> Tensor:
    logs = scores.float()
    return (logs - logs.amax(dim=2, keepdim=True)).clamp_(min=_FLOOR).exp_()


class _WithGradient(torch.autograd.Function):
    @staticmethod
    def forward(context: Any, scores: Tensor, value: Tensor, gradient: Tensor) -> Tensor:
        context.gradient = gradient
        return value.clone()

    @staticmethod
    def backward(context: Any, *outer: Tensor) -> tuple[Tensor, None, None]:
        return context.gradient.mul_(outer[0]), None, None
