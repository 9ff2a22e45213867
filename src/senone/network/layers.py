"""The integer network as data.

Time runs in *steps* of `stride` frames. Source 0 is the features, with a step's frames side by
side; source i + 1 is the output of layer i. Every source is zero before and after the audio.
"""

import math
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np

from senone.base.arrays import Floats, Ints
from senone.base.fixedpoint import MAX_ACCUMULATOR, MAX_K, Activation, Levels

MAX_INPUT = 127
MAX_STRIDE = 4
MAX_OFFSET = 16
MAX_LAYERS = 32
MAX_INPUTS = MAX_ACCUMULATOR // (256 * 128)  # Of a layer, for any activation and int8 weight.


class Tap(NamedTuple):
    """One piece of a layer's input: a source, `offset` steps from now."""

    source: int
    offset: int


@dataclass(frozen=True)
class Layer:
    """Splices its taps and multiplies them by `weights`, giving each unit an accumulator.

    A hidden unit outputs the largest 2^i whose threshold its accumulator reaches, or else 0. The
    last layer has one row of thresholds, which it subtracts to give scores.
    """

    taps: tuple[Tap, ...]
    weights: Ints  # int8 (units, inputs)
    thresholds: Ints  # int32 (levels, units)
    # The net input is accumulator * scale + bias. Only a layer with no thresholds computes it.
    scales: Floats
    biases: Floats

    @property
    def units(self) -> int:
        return len(self.weights)


@dataclass(frozen=True)
class Network:
    """Maps features in 0..MAX_INPUT to a log-likelihood, up to a constant, per senone and step."""

    bands: int
    stride: int
    activation: Activation
    levels: Levels
    layers: tuple[Layer, ...]

    def __post_init__(self) -> None:
        if not (1 <= self.stride <= MAX_STRIDE and 1 <= len(self.layers) <= MAX_LAYERS):
            raise ValueError("the network's stride or depth is out of range")
        if not 1 <= self.levels.k <= MAX_K:
            raise ValueError("the network's K is out of range")
        for index, layer in enumerate(self.layers):
            self._check(index, layer)
        if not (math.isfinite(self.nats_per_score) and self.nats_per_score > 0):
            raise ValueError("the network's output scale is not positive")

    @property
    def widths(self) -> list[int]:
        """Of each source."""
        return [self.bands * self.stride, *(layer.units for layer in self.layers)]

    @cached_property
    def lags(self) -> list[int]:
        """Of each source: how many later steps of the features it needs."""
        lags = [0]
        for layer in self.layers:
            lags.append(max(0, *(lags[source] + offset for source, offset in layer.taps)))
        return lags

    @property
    def nats_per_score(self) -> float:
        return float(self.layers[-1].scales[0])

    def _check(self, index: int, layer: Layer) -> None:
        if not layer.taps or not all(
            0 <= tap.source <= index and abs(tap.offset) <= MAX_OFFSET for tap in layer.taps
        ):
            raise ValueError(f"layer {index} reads from outside the network")
        inputs = sum(self.widths[tap.source] for tap in layer.taps)
        rows = 1 if index == len(self.layers) - 1 else self.levels.vectorised * (self.levels.k + 1)
        if not (
            layer.units > 0
            and layer.weights.shape == (layer.units, inputs)
            and layer.thresholds.shape[1:] == layer.scales.shape == layer.biases.shape
            and layer.scales.shape == (layer.units,)
            and len(layer.thresholds) == rows
        ):
            raise ValueError(f"the shapes of layer {index} do not agree")
        thresholds = layer.thresholds.astype(np.int64)
        if (np.diff(thresholds, axis=0) < 0).any():
            raise ValueError(f"the thresholds of layer {index} are out of order")
        finite = np.isfinite([layer.scales, layer.biases]).all()
        if inputs > MAX_INPUTS or np.abs(thresholds).max(initial=0) > MAX_ACCUMULATOR or not finite:
            raise ValueError(f"layer {index} could overflow")
