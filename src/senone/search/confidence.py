"""The chance that a recognised word is right: a logistic regression on what the search saw."""

import numpy as np

from senone.base.arrays import Bools, Floats

# Fitted on read English with a large vocabulary. Training refits them for each model.
DEFAULT_WEIGHTS = (-1.0, 0.8, 0.2, 0.2, -0.85, -0.4)

_WIDEST_MARGIN = 10.0
_PRIOR_WORDS = np.array([0.3, 5, 5, 5, 5, 5])  # How firmly each weight keeps to its default.
_ROUNDS = 12


def evidence(margins: Floats, acoustic_costs: Floats, seconds: Floats) -> Floats:
    """A row for each word of an utterance. Margins and acoustic costs are in the LM's nats.

    A word's margin is its lead over the best competing path that lacks it.
    """
    leads = np.sqrt(np.minimum(margins, _WIDEST_MARGIN))
    around = np.concatenate((leads[:1], leads, leads[-1:]))
    rows = np.ones((len(leads), len(DEFAULT_WEIGHTS)))
    rows[:, 1], rows[:, 2], rows[:, 3] = leads, leads**2, np.minimum(around[:-2], around[2:])
    rows[:, 4], rows[:, 5] = np.sqrt(acoustic_costs / seconds / 33), np.log(seconds / 0.3)
    return rows


def chances(rows: Floats, weights: tuple[float, ...] | Floats) -> Floats:
    probabilities: Floats = (1 + np.tanh(rows @ weights / 2)) / 2
    return probabilities


def calibrate(rows: Floats, right: Bools) -> tuple[float, ...]:
    """Newton's method. A prior keeps the weights sane when there are few words, or no errors."""
    weights = np.zeros(len(DEFAULT_WEIGHTS))
    for _ in range(_ROUNDS):
        expected = chances(rows, weights)
        slope = rows.T @ (expected - right) + _PRIOR_WORDS * (weights - DEFAULT_WEIGHTS)
        curvature = rows.T * (expected * (1 - expected)) @ rows + np.diag(_PRIOR_WORDS)
        weights = weights - np.linalg.solve(curvature, slope)
    return tuple(weights.round(3).tolist())
