"""Chooses the scales that turn a float network into an integer one."""

import numpy as np
import torch

from senone import fixedpoint
from senone.arrays import Floats
from senone.network import Layer, Network
from senone.training.network import Affine, FloatNetwork
from senone.training.recipe import QuantizeSettings


@torch.no_grad()
def quantize(network: FloatNetwork, settings: QuantizeSettings) -> Network:
    """The network must have been trained on integer inputs in 0..127."""
    layers = tuple(_quantize_layer(network, layer, settings) for layer in network.layers)
    stride = network.settings.stride
    return Network(len(network.mean) // stride, stride, network.settings.activation, layers)


def _quantize_layer(network: FloatNetwork, layer: Affine, settings: QuantizeSettings) -> Layer:
    is_output = layer is network.output
    # Scores are compared across senones with no multiply, so they share one scale.
    per_row = settings.scale == "row" and not is_output
    floats = _array(network.standardized_weight(layer))
    weights, scales = fixedpoint.quantize_weights(floats, per_row)
    centring = network.centring(layer, torch.tensor(weights * scales[:, None]).to(layer.weight))
    biases = sum((_array(b) for b in (centring, layer.bias) if b is not None), np.zeros(len(scales)))
    if centring is None:
        scales = scales / 2**settings.k
    if norm := layer.norm:
        assert norm.running_mean is not None
        assert norm.running_var is not None
        gains = _array(norm.weight / torch.sqrt(norm.running_var + norm.eps))
        biases = (biases - _array(norm.running_mean)) * gains + _array(norm.bias)
        weights = np.where(gains[:, None] < 0, -weights, weights)
        scales = np.maximum(scales * np.abs(gains), 1e-30)
    if is_output:
        limit = fixedpoint.MAX_ACCUMULATOR
        thresholds = fixedpoint.round_half_up(np.clip(-biases / scales, -limit, limit))[None]
    else:
        thresholds = fixedpoint.thresholds(scales, biases, network.settings.activation, settings.k)
    scales, biases = scales.astype(np.float32), biases.astype(np.float32)
    return Layer(layer.taps, weights, thresholds.astype(np.int32), scales, biases)


def _array(tensor: torch.Tensor) -> Floats:
    return tensor.detach().cpu().double().numpy()
