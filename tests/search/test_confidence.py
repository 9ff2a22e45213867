import itertools

import numpy as np
import pytest

from senone.graph.arcs import FINAL, NO_SENONE, Graph
from senone.graph.labels import BOUNDARY_BITS
from senone.scoring.wer import right_words
from senone.search import Limits, Search
from senone.search.confidence import DEFAULT_WEIGHTS, calibrate, chances


def area_under_roc(scores, right):
    """By its definition: the chance that a right word outranks a wrong one."""
    return (np.sign(scores[right, None] - scores[~right]).mean() + 1) / 2


def calibration_error(scores, right):
    bins = np.minimum(scores * 10, 9).astype(int)
    return sum(abs((scores - right)[bins == n].sum()) for n in range(10)) / len(right)


@pytest.mark.parametrize("seed", range(10))
def test_a_margin_is_the_lead_over_the_best_path_without_that_word(seed):
    """Each step chooses among three words, and pays a cost that depends on the word before."""
    rng, steps = np.random.default_rng(seed), 3 + seed % 5
    costs = rng.integers(0, 40, (steps, 3, 3))
    state = lambda step, word: 2 + 3 * step + word  # noqa: E731
    label = lambda step, word: 1 + 3 * step + word << BOUNDARY_BITS  # noqa: E731
    arcs = [
        (
            state(step - 1, before) if step else 0,
            0,
            state(step, word),
            label(step, word),
            costs[step, before, word],
        )
        for step in range(steps)
        for before in range(3 if step else 1)
        for word in range(3)
    ]
    table = np.array(arcs + [(state(steps - 1, word), NO_SENONE, FINAL, 0, 0) for word in range(3)])
    search = Search(
        Graph.from_arcs(table[:, 0], table[:, 1:4], table[:, 4] * 1.0).weigh(1), Limits(255)
    )
    search.advance(np.zeros((steps, 1), np.int32))
    totals = {
        words: sum(costs[step, (0, *words)[step], word] for step, word in enumerate(words))
        for words in itertools.product(range(3), repeat=steps)
    }
    path = search.finish()
    best = [(own >> BOUNDARY_BITS) - 1 - 3 * step for step, own in enumerate(path.labels)]
    exact = [
        min(cost for words, cost in totals.items() if words[at] != best[at]) - path.cost
        for at in range(steps)
    ]
    # A rival that rejoins more than three words later is not seen.
    assert (path.margins >= exact).all()
    assert path.margins[-3:].tolist() == exact[-3:]


def test_calibration_recovers_planted_weights_and_survives_having_no_errors():
    rng, planted = np.random.default_rng(0), np.array([0.5, 1.5, -0.5, 0, -2, 1])
    rows = np.c_[np.ones(20_000), rng.normal(size=(20_000, 5))]
    right = rng.random(len(rows)) < chances(rows, planted)
    np.testing.assert_allclose(weights := calibrate(rows, right), planted, atol=0.1)
    assert calibration_error(chances(rows, weights), right) < 0.01
    assert calibrate(rows[:0], right[:0]) == DEFAULT_WEIGHTS
    assert 0.9 < chances(rows[:100], calibrate(rows[:100], np.ones(100, bool))).mean() < 1


def test_wrong_words_get_lower_confidences(recognizer, spoken):
    rng, sure, right = np.random.default_rng(0), [], []
    for (text, samples), noise in itertools.product(spoken, (0.01, 0.02, 0.04)):
        words = recognizer.transcribe(samples / 32768 + rng.normal(0, noise, len(samples))).words
        sure += [word.confidence for word in words]
        right += right_words(text.split(), [word.word for word in words])
    assert 10 < sum(right) < len(right) - 10
    assert area_under_roc(np.array(sure), np.array(right)) > 0.75
