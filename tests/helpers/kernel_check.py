"""Compares the kernel with shifts and adds, and prints the instructions it used.

A script that needs only numba, so that it can be run for another CPU, or under an emulator.
"""

from unittest.mock import patch

import numpy as np

from senone.base.fixedpoint import Levels
from senone.network import INSTRUCTIONS, Layer, Network, NetworkStream, Tap, pack, packing


def random_chunks(array, rng, longest):
    edges = np.cumsum(rng.integers(0, longest, len(array) + 1))
    return np.split(array, edges[edges < len(array)])


def random_network(rng):
    bands, stride, depth = rng.integers(1, 45), int(rng.integers(1, 4)), rng.integers(1, 5)
    widths, layers, k = [bands * stride], [], int(rng.integers(1, 7))
    for index in range(depth):
        taps = tuple(
            Tap(int(rng.integers(max(0, index - 1), index + 1)), int(rng.integers(-3, 4)))
            for _ in range(rng.integers(1, 4))
        )
        if rng.random() < 0.7:  # Successive steps of one source, which is what trained layers have.
            taps = tuple(Tap(taps[0].source, taps[0].offset + n) for n in range(len(taps)))
        units, inputs = int(rng.integers(1, 150)), sum(widths[tap.source] for tap in taps)
        weights = rng.integers(-127, 128, (units, inputs))
        if rng.random() < 0.3:  # The extremes are where a 16-bit sum would saturate.
            weights = np.where(rng.random((units, 1)) < 0.5, 127, -127) + 0 * weights
        levels = 1 if index == depth - 1 else k + 1
        thresholds = np.sort(rng.normal(0, 1500 * inputs**0.5, (levels, units)), axis=0)
        ones = np.ones(units, np.float32)
        layers.append(Layer(taps, weights.astype(np.int8), thresholds.astype(np.int32), ones, ones))
        widths.append(units)
    activation = "clip" if rng.random() < 0.7 else "sigmoid"  # Sparse layers, or dense.
    return Network(int(bands), stride, activation, Levels("pow2", k), tuple(layers))


def shift_and_add(network, features):
    """The network with no multiplication: each set bit of an input adds a shifted weight."""
    steps = -(-len(features) // network.stride)
    padded = np.zeros((steps * network.stride, network.bands), np.int64)
    padded[: len(features)] = features
    sources = [padded.reshape(steps, network.widths[0])]
    for layer in network.layers:
        weights = layer.weights.astype(np.int64)
        sums = np.zeros((steps, layer.units), np.int64)
        for step in range(steps):
            inputs = np.concatenate(
                [
                    sources[source][step + offset]
                    if 0 <= step + offset < steps
                    else np.zeros(network.widths[source], np.int64)
                    for source, offset in layer.taps
                ]
            )
            for bit in range(7):
                sums[step] += (weights[:, (inputs >> bit) & 1 == 1] << bit).sum(axis=1)
        reached = (sums[:, None] >= layer.thresholds).sum(axis=1)
        sources.append((1 << reached) >> 1)
    return sums - layer.thresholds[0]


def check(seed):
    rng = np.random.default_rng(seed)
    network = random_network(rng)
    with patch.object(packing, "_CACHED_BYTES", seed % 2 << 30):  # Large networks lie otherwise.
        stream = NetworkStream(pack(network))
    for frames in (rng.integers(1, 60), 0, 2, rng.integers(400, 500)):
        features = rng.integers(0, 128, (frames, network.bands)).astype(np.uint8)
        features[::5] = 127
        chunks = random_chunks(features, rng, rng.choice((4, 30, 1000)))
        scores = np.concatenate([*map(stream.push, chunks), stream.finish()])
        np.testing.assert_array_equal(scores, shift_and_add(network, features))


def check_largest_sums():
    """Every hidden unit is at its top level, and every weight at an extreme."""
    ones, taps = np.ones(52, np.float32), (Tap(0, 0),)
    weights = np.array([[127] * 52, [-128] * 52], np.int8)
    output = Layer((Tap(1, 0),), weights, np.zeros((1, 2), np.int32), ones[:2], ones[:2])
    for k in range(1, 7):
        hidden = Layer(taps, np.ones((52, 1), np.int8), np.zeros((k + 1, 52), np.int32), ones, ones)
        stream = NetworkStream(pack(Network(1, 1, "clip", Levels("pow2", k), (hidden, output))))
        scores = stream.whole(np.ones((1, 1), np.uint8))
        assert scores.tolist() == [[127 * 52 << k, -128 * 52 << k]]


if __name__ == "__main__":
    check_largest_sums()
    for seed in range(8):
        check(seed)
    print(INSTRUCTIONS.name)
