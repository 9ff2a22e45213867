"""Launches a function's thousands of small GPU operations as one CUDA graph."""

from collections.abc import Callable, Sequence

import torch
from torch import Tensor


class Replay:
    """Each of `function`'s tensors has an axis of rows first, and no row depends on another.

    So one recording serves for any smaller batch, whose spare rows keep their earlier values.
    """

    def __init__(self, function: Callable[..., Sequence[Tensor]]) -> None:
        self._function = function
        self._inputs: list[Tensor] = []

    def __call__(self, *inputs: Tensor) -> Sequence[Tensor]:
        if not inputs[0].is_cuda:
            return self._function(*inputs)
        rows = len(inputs[0])
        if not self._inputs or rows > len(self._inputs[0]):
            self._record(inputs)
        for kept, new in zip(self._inputs, inputs, strict=True):
            kept[:rows].copy_(new)
        self._graph.replay()
        return [output[:rows].clone() for output in self._outputs]

    def _record(self, inputs: Sequence[Tensor]) -> None:
        self._inputs = [tensor.clone() for tensor in inputs]
        self._function(*self._inputs)  # Libraries set themselves up, which cannot be recorded.
        self._graph = torch.cuda.CUDAGraph()
        # Other threads, such as those that share gradients, may use the device meanwhile.
        with torch.cuda.graph(self._graph, capture_error_mode="thread_local"):
            self._outputs = self._function(*self._inputs)
