"""Lays a network out for the kernel, and runs it on a stream of features."""

import math
from typing import Any

import numpy as np
from numpy.typing import DTypeLike, NDArray

from senone.arrays import Ints
from senone.network.dot import PANEL, QUAD
from senone.network.kernel import advance
from senone.network.layers import Layer, Network

_BLOCK_STEPS = 128
_CACHE_LINE = 64


class PackedNetwork:
    """Read-only, so any number of streams and threads can share it."""

    def __init__(self, network: Network) -> None:
        self.network = network
        widths = network.widths
        columns = np.cumsum([0, *(_round_up(width, PANEL) for width in widths[:-1])]).tolist()
        # An odd number of cache lines keeps successive rows out of each other's cache sets.
        self.tape_width = _round_up(columns[-1], _CACHE_LINE) | _CACHE_LINE
        self.score_width = _round_up(widths[-1], PANEL)
        lags = [0]
        plan, taps = [], list[tuple[int, int]]()
        weights, thresholds = list[Ints](), list[Ints]()
        for index, layer in enumerate(network.layers):
            lags.append(max(0, *(lags[tap.source] + tap.offset for tap in layer.taps)))
            panels = _pack_weights(layer, widths)
            plan.append(
                (
                    len(taps),
                    len(taps) + len(layer.taps),
                    sum(block.size for block in weights),
                    panels[0].size,
                    sum(block.size for block in thresholds),
                    len(layer.thresholds),
                    len(panels),
                    columns[index + 1],
                    lags[-1],
                )
            )
            for source, offset in layer.taps:
                distance = offset * self.tape_width + columns[source]
                taps.append((distance, _round_up(widths[source], QUAD)))
            weights.append(panels)
            padded = _pad(layer.thresholds, 1, PANEL)
            thresholds.append(padded.reshape(len(padded), -1, PANEL).transpose(1, 0, 2))
        self.lag = lags[-1]
        self.reach = max(abs(tap.offset) for layer in network.layers for tap in layer.taps)
        self.history = max(lags) + self.reach
        self.arrays = (
            np.array(plan, np.int64),
            np.array(taps, np.int64),
            _flatten(weights, np.int8),
            _flatten(thresholds, np.int32),
        )


class NetworkStream:
    """Streams uint8 features (frames, bands) into int32 scores (steps, senones).

    Scores trail the features by the network's look-ahead until `finish`, which also makes the
    stream ready for new audio. Any division into chunks gives the same bits.
    """

    def __init__(self, packed: PackedNetwork) -> None:
        self._packed = packed
        self._stride, self._bands = packed.network.stride, packed.network.bands
        self._senones = packed.network.widths[-1]
        self._capacity = packed.history + _BLOCK_STEPS
        self._tape = np.zeros((self._capacity + packed.reach, packed.tape_width), np.uint8)
        self._no_frames = np.zeros((0, self._bands), np.uint8)
        self._restart()

    def push(self, features: Ints) -> Ints:
        if features.dtype != np.uint8 or features.shape[1:] != (self._bands,):
            raise ValueError(f"features must be uint8 of shape (frames, {self._bands})")
        if len(self._pending):
            features, self._pending = np.concatenate((self._pending, features)), self._no_frames
        if spare := len(features) % self._stride:
            features, self._pending = features[:-spare], features[-spare:].copy()
        steps = np.ascontiguousarray(features).reshape(-1, self._stride * self._bands)
        if len(steps) <= _BLOCK_STEPS:
            return self._advance(steps, False)[:, : self._senones]
        blocks = np.split(steps, range(_BLOCK_STEPS, len(steps), _BLOCK_STEPS))
        return np.concatenate([self._advance(block, False)[:, : self._senones] for block in blocks])

    def finish(self) -> Ints:
        steps = _pad(self._pending, 0, self._stride).reshape(-1, self._stride * self._bands)
        scores = self._advance(steps, True)
        self._restart()
        return scores[:, : self._senones]

    def _restart(self) -> None:
        self._pending: Ints = self._no_frames
        self._known = self._scored = 0
        self._origin = self._packed.history
        self._tape[: self._origin] = 0

    def _advance(self, steps: Ints, last: bool) -> Ints:
        packed, tape, known = self._packed, self._tape, self._known
        end = self._origin + known
        if end + len(steps) > self._capacity:
            tape[: packed.history] = tape[end - packed.history : end]
            self._origin = packed.history - known
        self._known = total = known + len(steps)
        if last:
            tape[self._origin + total :][: packed.reach] = 0
        ready = total if last else max(0, total - packed.lag)
        scores = np.empty((ready - self._scored, packed.score_width), np.int32)
        self._scored = ready
        advance(*packed.arrays, tape, self._origin, known, steps, last, scores)
        return scores


def _pack_weights(layer: Layer, widths: list[int]) -> Ints:
    """Shape (panels, quads of inputs, PANEL, QUAD)."""
    edges = np.cumsum([widths[tap.source] for tap in layer.taps])[:-1]
    pieces = [_pad(piece, 1, QUAD) for piece in np.split(layer.weights, edges, axis=1)]
    matrix = _pad(np.hstack(pieces), 0, PANEL)
    return matrix.reshape(len(matrix) // PANEL, PANEL, -1, QUAD).transpose(0, 2, 1, 3)


def _round_up(size: int, multiple: int) -> int:
    return math.ceil(size / multiple) * multiple


def _pad(matrix: Ints, axis: int, multiple: int) -> Ints:
    shape = list(matrix.shape)
    shape[axis] = -shape[axis] % multiple
    return np.concatenate((matrix, np.zeros(shape, matrix.dtype)), axis)


def _flatten(blocks: list[Ints], dtype: DTypeLike) -> NDArray[Any]:
    """Join `blocks`, starting on a cache line: a load that straddles two costs double."""
    size = sum(block.size for block in blocks)
    memory = np.empty(size + _CACHE_LINE, dtype)
    skip = -memory.ctypes.data % _CACHE_LINE // memory.itemsize
    return np.concatenate(blocks, axis=None, out=memory[skip : skip + size])
