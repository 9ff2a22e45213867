"""Runs a network on a stream of features."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from senone.base.arrays import Ints
from senone.network.baseline import BaselineProgram
from senone.network.layers import Network
from senone.network.packing import VectorProgram

_BLOCK_STEPS = 256
_UINT8, _INT32 = np.dtype(np.uint8), np.dtype(np.int32)  # A bare type is converted on every call.

Program = VectorProgram | BaselineProgram


def pack(network: Network) -> Program:
    """The result is read-only, so any number of streams and threads can share it."""
    return VectorProgram(network) if network.levels.vectorised else BaselineProgram(network)


def stack_frames(features: Ints, stride: int, steps: int = 0) -> Ints:
    """Put each step's frames side by side. Zeros fill the last step, and any more up to `steps`."""
    steps = max(steps, -(-len(features) // stride))
    stacked = np.zeros((steps, stride * features.shape[1]), features.dtype)
    stacked.ravel()[: features.size] = features.ravel()
    return stacked


class NetworkStream:
    """Streams uint8 features (frames, bands) into int32 scores (steps, senones).

    Scores trail the features by the network's look-ahead until `finish`, which also makes the
    stream ready for new audio. Any division into chunks gives the same bits.
    """

    def __init__(self, program: Program) -> None:
        self._program, network = program, program.network
        self._run = program.runner()
        self._stride, self._bands = network.stride, network.bands
        self._width, self._senones = network.widths[0], network.widths[-1]
        self._lag = network.lags[-1]
        self._reach = max(abs(tap.offset) for layer in network.layers for tap in layer.taps)
        self._history = max(network.lags) + self._reach
        self._capacity = self._history + _BLOCK_STEPS
        rows = self._capacity + self._reach
        self._tape: NDArray[Any] = np.zeros((rows, program.tape_width), program.tape_type)
        self._no_frames: Ints = np.zeros((0, self._bands), np.uint8)
        self._pending: Ints = self._no_frames
        self._restart()

    def push(self, features: Ints) -> Ints:
        if features.dtype != _UINT8 or features.ndim != 2 or features.shape[1] != self._bands:
            raise ValueError(f"features must be uint8 of shape (frames, {self._bands})")
        if len(self._pending):
            features, self._pending = np.concatenate((self._pending, features)), self._no_frames
        if spare := len(features) % self._stride:
            features, self._pending = features[:-spare], features[-spare:].copy()
        steps = features.ravel().reshape(-1, self._width)
        if len(steps) <= _BLOCK_STEPS:
            return self._advance(steps, False)
        blocks = np.split(steps, range(_BLOCK_STEPS, len(steps), _BLOCK_STEPS))
        return np.concatenate([self._advance(block, False) for block in blocks])

    def finish(self) -> Ints:
        scores = self._advance(stack_frames(self._pending, self._stride), True)
        self._restart()
        return scores

    def whole(self, features: Ints) -> Ints:
        """The scores of one utterance."""
        return np.concatenate((self.push(features), self.finish()))

    def layer_inputs(self) -> list[NDArray[Any]]:
        """Each layer's source at the latest steps, of shape (steps, width). For measurements."""
        network = self._program.network
        rows = self._tape[max(self._origin, 0) : self._origin + self._known - self._lag]
        places = zip(self._program.columns, network.widths[:-1], strict=False)
        return [rows[:, column : column + width] for column, width in places]

    def _restart(self) -> None:
        self._pending = self._no_frames
        self._known = 0
        self._origin = self._history
        self._tape[: self._origin] = 0

    def _advance(self, steps: Ints, last: bool) -> Ints:
        """A stream calls this for every step, so it is written for few bytecodes."""
        tape, known, lag = self._tape, self._known, self._lag
        self._known = total = known + len(steps)
        if self._origin + total > self._capacity:
            end = self._origin + known
            tape[: self._history] = tape[end - self._history : end]
            self._origin = self._history - known
        if last:
            tape[self._origin + total :][: self._reach] = 0
        ready = total if last else total - lag if total > lag else 0
        scores = np.empty((ready - (known - lag if known > lag else 0), self._senones), _INT32)
        self._run(tape, self._origin, known, steps, last, scores)
        return scores
