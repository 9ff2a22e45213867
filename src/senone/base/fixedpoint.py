"""The rounding rules. Training, quantisation and the front end's tables all take them from here."""

from typing import Literal, NamedTuple

import numpy as np

from senone.base.arrays import Floats, Ints

Activation = Literal["clip", "sigmoid"]
Scheme = Literal["pow2", "linear", "float"]

MAX_WEIGHT = 127
MAX_K = 8
MAX_VECTOR_K = 6  # Vector instructions are exact for activations below 128.
MAX_ACCUMULATOR = 1 << 28  # Leaves the search room to add scores in 32 bits.


def round_half_up(values: Floats) -> Ints:
    return np.floor(np.asarray(values, np.float64) + 0.5).astype(np.int64)


def power_of_two_table(k: int) -> Ints:
    """For each integer in 0..2^k, the nearest of 0, 1, 2, 4, ..., 2^k. Ties go up."""
    levels = np.array([0, *(1 << np.arange(k + 1))])
    midpoints = (levels[:-1] + levels[1:]) / 2
    table: Ints = levels[np.searchsorted(midpoints, np.arange(2**k + 1), side="right")]
    return table


class Levels(NamedTuple):
    """How an activation in [0, 1] is stored. `k` matters only for powers of two."""

    scheme: Scheme
    k: int

    @property
    def one(self) -> int:
        """The stored value that stands for 1."""
        return 1 << self.k if self.scheme == "pow2" else 256

    @property
    def vectorised(self) -> bool:
        return self.scheme == "pow2" and self.k <= MAX_VECTOR_K

    def table(self) -> Ints:
        """The stored value for each rounded activation, 0..one."""
        linear = np.minimum(np.arange(self.one + 1), 255)
        return power_of_two_table(self.k) if self.scheme == "pow2" else linear

    def round(self, activations: Floats) -> Floats | Ints:
        scaled = activations * self.one
        return scaled if self.scheme == "float" else self.table()[round_half_up(scaled)]


def activate(net: Floats, activation: Activation) -> Floats:
    # This form of the logistic function cannot overflow.
    return np.clip(net, 0, 1) if activation == "clip" else (1 + np.tanh(net / 2)) / 2


def quantize_weights(weights: Floats, per_row: bool) -> tuple[Ints, Floats]:
    """Return int8 weights and each row's scale, whose product is close to `weights`."""
    peaks = np.abs(weights).max(axis=1).astype(np.float64)
    if not per_row:
        peaks[:] = peaks.max()
    scales = np.where(peaks > 0, peaks, 1) / MAX_WEIGHT
    return round_half_up(weights / scales[:, None]).astype(np.int8), scales


def thresholds(scales: Floats, biases: Floats, activation: Activation, k: int) -> Ints:
    """The least accumulator at which each unit's output reaches 1, 2, 4, ..., 2^k.

    A unit computes activation(accumulator * scale + bias), scale > 0. Shape (k + 1, units).
    """
    first_integers = np.searchsorted(power_of_two_table(k), 1 << np.arange(k + 1))
    outputs = (first_integers - 0.5) / 2**k
    inputs = np.log(outputs / (1 - outputs)) if activation == "sigmoid" else outputs
    least = np.ceil((inputs[:, None] - biases) / scales)
    bounded: Ints = np.clip(least, -MAX_ACCUMULATOR, MAX_ACCUMULATOR).astype(np.int32)
    return bounded


def cheap_constants(values: Floats, fraction_bits: int, terms: int) -> Ints:
    """Round values in [-1, 1] to fixed point, each a sum of at most `terms` signed powers of 2."""
    candidates = np.arange((1 << fraction_bits) + 1)
    # The set bits of n ^ 3n are the non-zero digits of n's shortest signed-binary form.
    candidates = candidates[np.bitwise_count(candidates ^ 3 * candidates) <= terms]
    midpoints = (candidates[:-1] + candidates[1:]) / 2
    nearest = candidates[np.searchsorted(midpoints, np.abs(values) * (1 << fraction_bits))]
    return np.asarray(np.where(values < 0, -nearest, nearest), np.int32)
