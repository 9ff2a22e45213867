import itertools

import numpy as np
import pytest
import torch

from senone.training.data.batches import GAP, Example
from senone.training.nnet.lfmmi.denominator import LEAK
from senone.training.nnet.lfmmi.loss import MutualInformation

UNITS = np.array([[0, 1], [2, 3], [2, 4]])  # Two share their entry senone.
SEQUENCES = [np.array([0, 1, 2, 0]), np.array([0, 2, 2, 1, 0])]
LOG_PRIORS = np.log([0.1, 0.4, 0.2, 0.1, 0.2])
STEPS = 5
# The GPU's form of the loss runs on any device.
both_forms = pytest.mark.parametrize("gpu", [None, torch.device("cpu")])


def batch_of(*rows):
    """Each row is (unit, whether it is entered) per step."""
    units, entered = np.array(rows).transpose(2, 0, 1)
    return Example(None, np.where(units == GAP, GAP, UNITS[units, 1 - entered]), units)


def log_denominator(scores):
    counts = np.zeros((3, 3))
    for sequence in SEQUENCES:
        np.add.at(counts, (sequence[:-1], sequence[1:]), 1)
    unigram = np.bincount(np.concatenate(SEQUENCES)) + 1
    unigram = unigram / unigram.sum()
    moves = counts / counts.sum(axis=1, keepdims=True) + LEAK * unigram
    weights, senones = [], []
    for first, *choices in itertools.product(range(3), *[(None, 0, 1, 2)] * STEPS):
        unit, weight, path = first, unigram[first], []
        for entered in choices:
            if entered is not None:
                unit, weight = entered, weight * moves[unit, entered]
            path.append(UNITS[unit, int(entered is None)])
        weights.append(weight)
        senones.append(path)
    totals = scores[torch.arange(STEPS), torch.tensor(np.array(senones))].sum(dim=1)
    return torch.logsumexp(totals + torch.tensor(np.log(weights)), 0)


def log_numerator(scores):
    """Units 0, 2, 1, aligned to start at steps 0, 2, 3, with a tolerance of one step."""
    totals = []
    for second, third in ((1, 2), (1, 3), (1, 4), (2, 3), (2, 4), (3, 4)):
        path = [0] + [1] * (second - 1) + [2] + [4] * (third - second - 1) + [2] + [3] * (4 - third)
        totals.append(scores[torch.arange(STEPS), torch.tensor(path)].sum())
    return torch.logsumexp(torch.stack(totals), 0)


@both_forms
@pytest.mark.parametrize(("boost", "smoothing"), [(0, 0), (1.5, 0), (1.5, 0.3)])
@pytest.mark.parametrize("rows", [1, 18])
def test_value_and_gradient_equal_a_sum_over_every_path(boost, smoothing, rows, gpu):
    scores = torch.randn(rows, STEPS, 5, generator=torch.Generator().manual_seed(rows)) * 2
    scores.requires_grad_()
    loss = MutualInformation(UNITS, SEQUENCES, LOG_PRIORS, 4, boost, smoothing, gpu)
    value = loss(scores, batch_of(*[[(0, 1), (0, 0), (2, 1), (1, 1), (1, 0)]] * rows))
    (gradient,) = torch.autograd.grad(value * 2, scores)
    expected = smoothed = 0
    for row in scores:
        numerator = log_numerator(row)
        (posteriors,) = torch.autograd.grad(numerator, row, retain_graph=True)
        expected = expected + log_denominator(row - boost * posteriors) - numerator
        smoothed = (
            smoothed
            - (row + torch.tensor(LOG_PRIORS)).log_softmax(1)[range(STEPS), [0, 1, 2, 2, 3]].sum()
        )
    assert value.item() == pytest.approx(expected.item(), abs=1e-3)
    (expected_gradient,) = torch.autograd.grad((expected + smoothing * smoothed) * 2, scores)
    np.testing.assert_allclose(gradient, expected_gradient, atol=1e-4)


@both_forms
def test_the_edges_of_a_pause_stay_where_they_were_aligned(gpu):
    batch = batch_of([(0, 1), (0, 0), (2, 1), (1, 1), (1, 0)])
    scores = torch.randn(1, STEPS, 5, generator=torch.Generator().manual_seed(0))
    value = MutualInformation(UNITS, SEQUENCES, LOG_PRIORS, 4, 0, 0, gpu, [0])(scores, batch)
    paths = torch.tensor([[0, 1, 2, 2, 3], [0, 1, 2, 4, 2]])
    numerator = scores[0, torch.arange(STEPS), paths].sum(dim=1).logsumexp(0)
    assert value.item() == pytest.approx(float(log_denominator(scores[0]) - numerator), abs=1e-3)


@both_forms
def test_a_gap_neither_learns_nor_lets_a_boundary_cross_it(gpu):
    batch = batch_of([(1, 0), (0, 1), (GAP, 0), (2, 1), (2, 0)])
    loss = MutualInformation(UNITS, SEQUENCES, LOG_PRIORS, 3, 0, 0, gpu)
    scores = torch.randn(
        1, STEPS, 5, generator=torch.Generator().manual_seed(0), requires_grad=True
    )
    (gradient,) = torch.autograd.grad(loss(scores, batch), scores)
    assert not gradient[0, 2].any()
    assert gradient[0, 3, 2] < 0 <= gradient[0, 3, [0, 1, 3, 4]].min()
    other = scores.detach().clone()
    other[0, 2] = 50 * other[0, 2]
    assert loss(other, batch).item() == pytest.approx(loss(scores, batch).item())
