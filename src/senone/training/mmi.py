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

from senone.arrays import Floats, Ints
from senone.training.batches import Example
from senone.training.denominator import LANES, add_denominator, set_to_softmax, unit_bigram
from senone.training.numerator import subtract_numerator

_FLOOR = -25.0  # Nats below the best senone. Lower products would be denormal, and slow.
_TOLERANCE_FRAMES = 6


class MutualInformation:
    """A loss: MMI, plus `smoothing` times the cross-entropy to the numerator's posteriors.

    `units` holds each unit's (entry, loop) senones, and `sequences` each utterance's units. The
    right senones are marked down by `boost` nats in the denominator, so they must win by a margin.
    """

    def __init__(
        self,
        units: Ints,
        sequences: Sequence[Ints],
        log_priors: Floats,
        stride: int,
        boost: float,
        smoothing: float = 0.1,
    ) -> None:
        self._units = units.astype(np.int64)
        self._bigram = unit_bigram(sequences, len(units))
        self._priors = np.exp(log_priors).astype(np.float32)
        self._tolerance = _TOLERANCE_FRAMES // stride
        self._boost = boost
        self._smoothing = smoothing

    def __call__(self, scores: Tensor, batch: Example) -> Tensor:
        """The MMI term summed over (rows, steps, senones) `scores`, with both terms' gradient."""
        assert batch.units is not None
        with torch.no_grad():
            value, gradient = 0.0, torch.empty_like(scores)
            for first in range(0, len(scores), LANES):
                rows = slice(first, first + LANES)
                labels, units = batch.labels[rows], batch.units[rows]
                value += self._group(scores[rows], labels, units, gradient[rows])
        loss: Tensor = _WithGradient.apply(scores, value, gradient)  # type: ignore[no-untyped-call]
        return loss

    def _group(self, scores: Tensor, labels: Ints, units: Ints, gradient: Tensor) -> float:
        rows, steps, senones = scores.shape
        logs = scores.float()
        logs = logs - logs.amax(dim=2, keepdim=True)
        lanes = torch.empty(steps * senones, LANES)
        lanes[:, :rows], lanes[:, rows:] = logs.clamp_(min=_FLOOR).exp_().flatten(1).T, 1
        likelihoods = lanes.view(steps, senones, LANES).numpy()
        gap_rows, gap_steps = np.nonzero(labels < 0)
        likelihoods[gap_steps, :, gap_rows] = 1
        slopes = np.empty_like(likelihoods)
        set_to_softmax(likelihoods, self._priors, self._smoothing, slopes)
        settings = self._tolerance, 1 + self._smoothing, self._boost
        numerator = subtract_numerator(likelihoods, self._units, labels, units, *settings, slopes)
        factors = add_denominator(likelihoods, self._units, *self._bigram, slopes)
        slopes[gap_steps, :, gap_rows] = 0
        gradient.copy_(torch.from_numpy(slopes).flatten(0, 1)[:, :rows].T.view(scores.shape))
        return float(np.log(factors[:, :rows]).sum() - numerator)


class _WithGradient(torch.autograd.Function):
    @staticmethod
    def forward(context: Any, scores: Tensor, value: float, gradient: Tensor) -> Tensor:
        context.gradient = gradient
        return torch.tensor(value, device=scores.device)

    @staticmethod
    def backward(context: Any, *outer: Tensor) -> tuple[Tensor, None, None]:
        return context.gradient.mul_(outer[0].item()), None, None
