"""Chooses the scales that turn a float network into an integer one."""

import numpy as np
import torch

from senone.base import fixedpoint
from senone.base.arrays import Floats
from senone.network import Layer, Network, Tap
from senone.training.nnet.network import FloatNetwork
from senone.training.recipe import QuantizeSettings


@torch.no_grad()
def quantize(network: FloatNetwork, settings: QuantizeSettings) -> Network:
    """The network must have been trained on integer inputs in 0..127."""
    layers = tuple(_quantize_layer(network, i, settings) for i in range(len(network.layers)))
    stride, activation = network.settings.stride, network.settings.activation
    return Network(network.input_width // stride, stride, activation, settings.levels, layers)


def _quantize_layer(network: FloatNetwork, index: int, settings: QuantizeSettings) -> Layer:
    layer, levels = network.layers[index], settings.levels
    floats = _array(network.raw_weight(layer))
    weights, scales = fixedpoint.quantize_weights(floats, network.scales_rows(layer, settings))
    bias = network.raw_bias(layer, torch.tensor(weights * scales[:, None]).to(layer.weight))
    biases = np.zeros(len(scales)) if bias is None else _array(bias)
    if index:
        scales = scales / levels.one
    if norm := layer.norm:
        assert norm.running_mean is not None
        assert norm.running_var is not None
        gains = _array(norm.weight / torch.sqrt(norm.running_var + norm.eps))
        biases = (biases - _array(norm.running_mean)) * gains + _array(norm.bias)
        weights = np.where(gains[:, None] < 0, -weights, weights)
        scales = np.maximum(scales * np.abs(gains), 1e-30)
    scales, biases = scales.astype(np.float32), biases.astype(np.float32)
    if layer is network.output:
        limit = fixedpoint.MAX_ACCUMULATOR
        thresholds = fixedpoint.round_half_up(np.clip(-biases / scales, -limit, limit))[None]
    elif levels.vectorised:
        thresholds = fixedpoint.thresholds(scales, biases, network.settings.activation, levels.k)
    else:
        thresholds = np.zeros((0, len(scales)), int)
    taps = tuple(Tap(index, offset) for offset in range(-layer.context, layer.context + 1))
    return Layer(taps, weights, thresholds.astype(np.int32), scales, biases)


def _array(tensor: torch.Tensor) -> Floats:
    return tensor.detach().cpu().double().numpy()
