import math

import numpy as np
import pytest

from senone.base import fixedpoint
from senone.features.tables import MEL_TERMS, TWIDDLE_TERMS, tables


def test_the_published_table_at_k_3():
    assert fixedpoint.power_of_two_table(3).tolist() == [0, 1, 2, 4, 4, 4, 8, 8, 8]


@pytest.mark.parametrize("k", range(1, 9))
def test_each_integer_goes_to_the_nearest_power_and_ties_go_up(k):
    levels = [0] + [2**i for i in range(k + 1)]
    expected = [min(levels, key=lambda p: (abs(p - n), -p)) for n in range(2**k + 1)]
    assert fixedpoint.power_of_two_table(k).tolist() == expected


def test_halves_round_up():
    assert fixedpoint.round_half_up(np.array([0.5, 1.5, 2.5, -0.5])).tolist() == [1, 2, 3, 0]


def test_weights_share_a_scale_or_have_one_per_row():
    weights = np.array([[1.0, -0.25], [0.1, 0.02], [0.0, 0.0]])
    shared, _ = fixedpoint.quantize_weights(weights, per_row=False)
    own, scales = fixedpoint.quantize_weights(weights, per_row=True)
    assert shared.tolist() == [[127, -32], [13, 3], [0, 0]]
    assert own.tolist() == [[127, -32], [127, 25], [0, 0]]
    np.testing.assert_allclose(own * scales[:, None], weights, atol=0.004)


@pytest.mark.parametrize("activation", ["clip", "sigmoid"])
@pytest.mark.parametrize("k", range(1, fixedpoint.MAX_K + 1))
def test_thresholds_equal_the_float_steps_for_every_accumulator(activation, k):
    rng = np.random.default_rng(k)
    scales, biases = rng.uniform(0.002, 0.02, 3), rng.normal(0, 1, 3)
    thresholds = fixedpoint.thresholds(scales, biases, activation, k)
    table = fixedpoint.power_of_two_table(k)
    for unit in range(3):
        for accumulator in range(-4000, 4000):
            net = accumulator * scales[unit] + biases[unit]
            x = min(max(net, 0), 1) if activation == "clip" else 1 / (1 + math.exp(-net))
            reached = int((accumulator >= thresholds[:, unit]).sum())
            assert (1 << reached) >> 1 == table[math.floor(x * 2**k + 0.5)]


@pytest.mark.parametrize("rate", [8000, 16000])
def test_front_end_constants_are_short_sums_of_powers_of_two(rate):
    sums = [{0}]
    for _ in range(TWIDDLE_TERMS):
        sums.append({s + sign * 2**i for s in sums[-1] for i in range(13) for sign in (-1, 0, 1)})
    constants = tables(rate)
    assert {*constants.cosines, *constants.sines} <= sums[TWIDDLE_TERMS]
    assert set(constants.rising_weight) <= sums[MEL_TERMS]
