"""A time-delay layer's product and its gradients, skipping the inputs that are zero.

Four in five clipped units are zero, and those pass no gradient back either. So all three products
need only a fifth of the work, if what they read stays in the first-level cache. That is why they
go a panel of units at a time, through a block of inputs or one row of steps.
"""

from functools import reduce
from typing import Any, NamedTuple

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional

from senone.base.arrays import Floats, Ints
from senone.base.jit import kernel
from senone.base.parallel import in_threads
from senone.base.simd import dot, load, multiply_add, splat, store

_LANES = 8
_PANEL = 64
_BLOCK = 128
_STEPS = range(32, 257)
_MOST_NONZERO = 0.5


class Lists(NamedTuple):
    """Of the inputs that are not zero."""

    starts: Ints
    places: Ints  # Of the panel's row that each value multiplies.
    values: Floats


def pays_to_skip_zeros(inputs: Tensor) -> bool:
    """In bfloat16 or on a GPU, the whole matrix is as fast."""
    return (
        inputs.is_cpu
        and inputs.dtype == torch.float32
        and inputs.requires_grad
        and inputs.shape[1] in _STEPS
        and int(inputs[0].count_nonzero()) < _MOST_NONZERO * inputs[0].numel()
    )


def sparse_product(inputs: Tensor, weight: Tensor, context: int) -> Tensor:
    """`inputs`, spliced with their `context`, times `weight.T`.

    They are float32, of shape (rows, steps, width). Those that are zero get no gradient.
    """
    offsets = range(-context, context + 1)
    net: Tensor = _SparseProduct.apply(inputs, weight, offsets)  # type: ignore[no-untyped-call]
    return net


class _SparseProduct(torch.autograd.Function):
    @staticmethod
    def forward(context: Any, inputs: Tensor, weight: Tensor, offsets: range) -> Tensor:
        source, units, taps = inputs.detach().contiguous().numpy(), len(weight), np.array(offsets)
        padded = functional.pad(weight.detach(), (0, 0, 0, -units % _PANEL))
        by_unit = padded.view(-1, _PANEL, len(taps), source.shape[2])
        panels = by_unit.permute(0, 2, 3, 1).contiguous().numpy()
        net = torch.empty(*source.shape[:2], units)

        def multiply(rows: slice) -> None:
            _forward(_by_step(source[rows]), panels, taps, net.numpy()[rows])

        in_threads(multiply, len(source), torch.get_num_threads())
        context.saved = source, panels, taps
        return net

    @staticmethod
    def backward(context: Any, *gradients: Tensor) -> tuple[Tensor, Tensor, None]:
        source, panels, taps = context.saved
        of_net, of_inputs = gradients[0].contiguous().numpy(), torch.empty(source.shape)

        def multiply(rows: slice) -> Tensor:
            share = torch.zeros(panels.shape)
            lists = _by_input(source[rows])
            _backward(lists, panels, taps, of_net[rows], of_inputs.numpy()[rows], share.numpy())
            return share

        of_panels = reduce(torch.add, in_threads(multiply, len(source), torch.get_num_threads()))
        of_weight = of_panels.permute(0, 3, 1, 2).reshape(len(panels) * _PANEL, -1)
        return of_inputs, of_weight[: of_net.shape[2]], None


@kernel
def _by_step(source: Floats) -> Lists:
    """A list for each row, block of inputs and step."""
    rows, steps, width = source.shape
    starts = np.zeros(rows * -(-width // _BLOCK) * steps + 1, np.uint32)
    places, values = np.empty(source.size + 1, np.uint32), np.empty(source.size + 1, np.float32)
    count, number = np.uintp(0), 0
    for row in range(rows):
        for first in range(0, width, _BLOCK):
            for step in range(steps):
                inputs = source[row, step]
                for column in range(np.uintp(first), np.uintp(min(first + _BLOCK, width))):
                    places[count], values[count] = column * _PANEL, inputs[column]
                    count += np.uintp(inputs[column] != 0)
                number += 1
                starts[number] = count
    return Lists(starts, places, values)


@kernel
def _by_input(source: Floats) -> Lists:
    """A list for each row and input."""
    rows, steps, width = source.shape
    starts = np.zeros(rows * width + 1, np.uint32)
    places, values = np.empty(source.size + 1, np.uint32), np.empty(source.size + 1, np.float32)
    count = np.uintp(0)
    for row in range(rows):
        for column in range(width):
            for step in range(steps):
                value = source[row, step, column]
                places[count], values[count] = step * _PANEL, value
                count += np.uintp(value != 0)
            starts[row * width + column + 1] = count
    return Lists(starts, places, values)


@kernel
def _forward(lists: Lists, panels: Floats, offsets: Ints, net: Floats) -> None:
    starts, places, values = lists
    rows, steps, units = net.shape
    blocks = (len(starts) - 1) // (rows * steps)
    sums = np.empty((steps, _PANEL), np.float32)
    for panel in range(len(panels)):
        first = panel * _PANEL
        for row in range(rows):
            sums[:] = 0
            for block in range(blocks):
                for tap, offset in enumerate(offsets):
                    weights = panels[panel, tap]
                    for step in range(max(0, -offset), min(steps, steps - offset)):
                        number = np.uintp((row * blocks + block) * steps + step + offset)
                        total = load(sums, step * _PANEL, _PANEL)
                        for at in range(starts[number], starts[number + np.uintp(1)]):
                            value = splat(values[at], _PANEL)
                            total = multiply_add(load(weights, places[at], _PANEL), value, total)
                        store(sums, step * _PANEL, total)
            for step in range(steps):
                for unit in range(min(_PANEL, units - first)):
                    net[row, step, np.uintp(first + unit)] = sums[step, unit]


@kernel
def _backward(
    lists: Lists, panels: Floats, offsets: Ints, net: Floats, of_inputs: Floats, of_panels: Floats
) -> None:
    starts, places, values = lists
    (rows, steps, units), width = net.shape, panels.shape[2]
    reach = np.abs(offsets).max()
    slopes = np.zeros((steps + 2 * reach, _PANEL), np.float32)
    of_values = np.zeros(starts[-1], np.float32)
    for panel in range(len(panels)):
        first = panel * _PANEL
        slopes[:] = 0
        for row in range(rows):
            for step in range(steps):
                for unit in range(min(_PANEL, units - first)):
                    slopes[np.uintp(reach + step), unit] = net[row, step, np.uintp(first + unit)]
            for column in range(width):
                number = np.uintp(row * width + column)
                for tap, offset in enumerate(offsets):
                    shift = (reach - offset) * _PANEL
                    place = ((panel * len(offsets) + tap) * width + column) * _PANEL
                    total = load(of_panels, place, _PANEL)
                    for at in range(starts[number], starts[number + np.uintp(1)]):
                        slope = load(slopes, shift + places[at], _PANEL)
                        total = multiply_add(slope, splat(values[at], _PANEL), total)
                    store(of_panels, place, total)
                    weights = load(panels, place, _PANEL)
                    for at in range(starts[number], starts[number + np.uintp(1)]):
                        of_values[at] += dot(
                            load(slopes, shift + places[at], _PANEL), weights, _LANES
                        )
    for row in range(rows):
        of_inputs[row] = 0
        for column in range(width):
            number = row * width + column
            for at in range(starts[number], starts[number + 1]):
                of_inputs[row, places[at] // _PANEL, column] = of_values[at]
