"""A mixture of diagonal Gaussians for each senone, estimated from aligned frames."""

import numpy as np

from senone.base.arrays import Floats, Ints
from senone.training.gmm.mfcc import gaussians, moments, variance_floor

_FRAMES_PER_GAUSSIAN = 60
_MOST_FRAMES = 4000  # Per senone: more would not change the estimate.
_PRIOR_FRAMES = 2.0
_UNUSED = -1e9


class Mixtures:
    def __init__(self, coefficients: Floats) -> None:
        # (components, senones, moments): dotted with a frame's moments, a log-likelihood.
        self._coefficients = coefficients

    @staticmethod
    def estimate(
        features: Floats, labels: Ints, senones: int, components: int, start: Mixtures | None
    ) -> Mixtures:
        """One round of EM from `start`, after which a mixture may split up to `components`."""
        overall = moments(features[:: len(features) // 50_000 + 1]).mean(axis=0, dtype=np.float64)
        floor = variance_floor(overall)
        table = np.zeros((components, senones, len(overall)), np.float32)
        table[:, :, 0] = _UNUSED
        order = np.argsort(labels, kind="stable")
        edges = np.searchsorted(labels[order], np.arange(1, senones))
        for senone, members in enumerate(np.split(order, edges)):
            rows = moments(features[members[:: len(members) // _MOST_FRAMES + 1]])
            shares = start._shares(rows, senone) if start else np.ones((len(rows), 1), np.float32)
            sums = (shares.T @ rows).astype(np.float64)
            sums = sums[sums[:, 0] >= min(_FRAMES_PER_GAUSSIAN / 4, sums[:, 0].max())][:components]
            # A few frames of the corpus's own Gaussian keep rare and unseen senones sane.
            sums += overall * _PRIOR_FRAMES / (1 + sums[:, :1] / _FRAMES_PER_GAUSSIAN)
            fitted = coefficients(*_split(*gaussians(sums, floor), components))
            table[: len(fitted), senone] = fitted
        return Mixtures(table)

    def log_likelihoods(self, features: Floats, senones: Ints) -> Floats:
        """Shape (frames, senones). A mixture's best component stands for the whole."""
        chosen = self._coefficients[:, senones]
        each = moments(features) @ chosen.reshape(-1, chosen.shape[2]).T
        best: Floats = each.reshape(len(features), -1, len(senones)).max(axis=1)
        return best

    def _shares(self, rows: Floats, senone: int) -> Floats:
        components = self._coefficients[:, senone]
        logs = rows @ components[components[:, 0] > _UNUSED].T
        shares: Floats = np.exp(np.maximum(logs - logs.max(axis=1, keepdims=True), -30))
        shares /= shares.sum(axis=1, keepdims=True)
        return shares


def _split(
    counts: Floats, means: Floats, variances: Floats, components: int
) -> tuple[Floats, Floats, Floats]:
    heaviest = np.argsort(-counts)[: components - len(counts)]
    heaviest = heaviest[counts[heaviest] >= 2 * _FRAMES_PER_GAUSSIAN]
    nudges = 0.2 * np.sqrt(variances[heaviest])
    counts[heaviest] /= 2
    means[heaviest] -= nudges
    return (
        np.r_[counts, counts[heaviest]],
        np.r_[means, means[heaviest] + 2 * nudges],
        np.r_[variances, variances[heaviest]],
    )


def coefficients(counts: Floats, means: Floats, variances: Floats) -> Floats:
    normalisers = (np.log(2 * np.pi * variances) + means**2 / variances).sum(axis=1) / 2
    constants = np.log(counts / counts.sum()) - normalisers
    return np.hstack((constants[:, None], means / variances, -0.5 / variances))
