"""Times the network alone, beside the fastest of the other int8 runtimes."""

import itertools
import os

import numpy as np
from common import row
from llvmlite.binding import get_host_cpu_features
from network_peers import PEERS
from timing import have, race

from senone.base.fixedpoint import Levels
from senone.features import FeatureStream
from senone.graph.arcs import SENONE
from senone.network import Layer, Network, NetworkStream, Tap, pack
from senone.search.pools import STATE


def time_networks(speech_for):
    """Of some recognisers and their audio, by name. The last sets the published shape's zeros."""
    peers = [name for name, (_, packages) in PEERS.items() if have(name, packages)]
    held = "NUMBA_CPU_FEATURES" in os.environ and get_host_cpu_features().get("avx512f")
    if held and "ONNX Runtime" in peers:
        row("skipped", "ONNX Runtime: it cannot be held to AVX2", "", "", "")
        peers.remove("ONNX Runtime")
    if not peers:
        return
    for name, (recognizer, audio) in speech_for.items():
        features = FeatureStream(recognizer.model.front_end).push(np.concatenate(audio[:40]))
        time_network(
            f"{name} network", recognizer.model.network, features, (1, 2, 4, 8, 256), peers
        )
    zeros, demand = zeros_and_demand(recognizer, features[:6000])
    name = f"572-2048×3-19508, {zeros:.0%} zeros, {demand:.0%} of outputs wanted"
    time_network(name, *published_shape(zeros), (1,), peers, 40)


def zeros_and_demand(recognizer, features):
    """In a real decode: the share of hidden activations that are zero, and of senones looked at."""
    stream, decoder = NetworkStream(recognizer.engine.program), recognizer.engine.decoder
    search, (first_arcs, arcs, senones, _) = decoder.search(), decoder.graph
    zeros, demand = [], []
    for block in np.array_split(features, len(features) // 60):
        search.advance(stream.push(block))
        zeros += [np.mean(own[-10:] == 0) for own in stream.layer_inputs()[1:]]
        states = search._active()[:, STATE]
        wanted = [arcs[first_arcs[2 * s] : first_arcs[2 * s + 1], SENONE] for s in states]
        demand.append(len(np.unique(np.concatenate(wanted))) / senones)
    return np.mean(zeros), np.mean(demand)


def time_network(name, network, features, batches, peers, work=2000):
    stream = NetworkStream(pack(network))
    for batch in batches:
        size = batch * network.stride
        # New speech on every call: repeating one batch would keep its weights in the cache.
        speech = itertools.cycle(
            features[: len(features) // size * size].reshape(-1, size, network.bands)
        )
        spliced = np.tile(features[:size].reshape(batch, -1), len(network.layers[0].taps))
        names, jobs = zip(
            *((peer, job) for peer in peers for job in PEERS[peer][0](network, spliced)),
            strict=True,
        )
        ours, *theirs = race(
            [lambda speech=speech: stream.push(next(speech)), *jobs], 6, max(work // batch, 2)
        )
        best, peer = min(zip(theirs, names, strict=True))
        row(
            f"{name}, batch {batch}",
            peer,
            f"{1e6 * ours:.1f} µs",
            f"{1e6 * best:.1f} µs",
            f"{best / ours:.1f}x",
        )


def published_shape(zeros):
    """Random weights, with thresholds set so that this share of the activations is zero."""
    rng, layers, widths = np.random.default_rng(0), [], (572, 2048, 2048, 2048, 19508)
    features = inputs = rng.integers(0, 64, (256, widths[0])).astype(np.uint8)
    for index, units in enumerate(widths[1:]):
        weights, ones = (
            rng.integers(-127, 128, (units, widths[index]), np.int8),
            np.ones(units, np.float32),
        )
        sums = inputs.astype(np.float32) @ weights.T.astype(np.float32)
        bounds = np.quantile(sums, np.linspace(zeros, 0.99, 5 if index < 3 else 1), axis=0).astype(
            np.int32
        )
        layers.append(Layer((Tap(index, 0),), weights, bounds, ones, ones))
        inputs = 1 << (sums[:, None] >= bounds).sum(axis=1) >> 1
    return Network(widths[0], 1, "clip", Levels("pow2", 4), tuple(layers)), features
