"""Lays a network out for the vector kernel."""

import math
from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np
from numpy.typing import DTypeLike, NDArray

from senone.base.arrays import Ints
from senone.network.dot import MAX_BURST_INPUT, PANEL, QUAD, ROW_ORDER
from senone.network.kernel import advance, empty_lists
from senone.network.layers import Layer, Network
from senone.network.nonzero import SCAN

_CACHE_LINE = 64
_FETCHED_BYTES = max(2 * PANEL, _CACHE_LINE)  # Of one input's weights, side by side in memory.
_CACHED_BYTES = 1 << 20
_FETCHES_AHEAD = PANEL >= _CACHE_LINE  # Narrower panels would ask for each line several times.


class VectorProgram:
    tape_type = np.uint8

    def __init__(self, network: Network) -> None:
        self.network = network
        widths = network.widths
        self.columns = columns = np.cumsum(
            [0, *(_round_up(width, PANEL) for width in widths[:-1])]
        ).tolist()
        # An odd number of cache lines keeps successive rows out of each other's cache sets.
        self.tape_width = _round_up(columns[-1], _CACHE_LINE) | _CACHE_LINE
        outgrows_cache = sum(layer.weights.size for layer in network.layers) > _CACHED_BYTES
        plan, taps = [], list[tuple[int, int]]()
        weights, thresholds = list[Ints](), list[Ints]()
        for index, layer in enumerate(network.layers):
            sparse = _is_sparse(layer, network)
            multiple = SCAN if sparse else QUAD
            panels = _panels(layer, widths, multiple)
            abreast = _FETCHED_BYTES // PANEL if sparse and outgrows_cache else 1
            plan.append(
                (
                    len(network.layers) + len(taps),
                    len(network.layers) + len(taps) + len(layer.taps),
                    panels.shape[2],
                    sparse,
                    sum(block.size for block in weights),
                    sum(block.size for block in thresholds),
                    len(layer.thresholds),
                    len(panels),
                    columns[index + 1],
                    network.lags[index + 1],
                    abreast * panels[0].size * (outgrows_cache and _FETCHES_AHEAD),
                    abreast,
                    network.levels.one <= MAX_BURST_INPUT,
                )
            )
            for source, offset in layer.taps:
                distance = offset * self.tape_width + columns[source]
                taps.append((distance, _round_up(widths[source], multiple)))
            if sparse:  # For each input, a row of units from each of the panels that lie abreast.
                rows = _pad(panels[:, ROW_ORDER], 0, abreast)
                weights.append(rows.reshape(-1, abreast * PANEL, rows.shape[2]).transpose(0, 2, 1))
            else:  # For each four inputs, each unit's four weights.
                weights.append(panels.reshape(len(panels), PANEL, -1, QUAD).transpose(0, 2, 1, 3))
            padded = _pad(layer.thresholds, 1, PANEL, 1)  # So that a spare unit stays zero.
            thresholds.append(padded.reshape(len(padded), -1, PANEL).transpose(1, 0, 2))
        table = np.vstack((plan, _pad(np.array(taps), 1, len(plan[0])))).astype(np.int64)
        self._arrays = table, _flatten(weights, np.int8), _flatten(thresholds, np.int32)

    def runner(self) -> Callable[..., None]:
        """`kernel.advance`, for one thread."""
        return partial(advance, *self._arrays, empty_lists(max(self.network.widths[:-1])))


def _is_sparse(layer: Layer, network: Network) -> bool:
    """Clipped units are mostly zero. Features and sigmoid units are not."""
    source, first = layer.taps[0]
    successive = all(tap == (source, offset) for offset, tap in enumerate(layer.taps, first))
    return network.activation == "clip" and source > 0 and successive


def _panels(layer: Layer, widths: list[int], multiple: int) -> Ints:
    """Shape (panels, PANEL, inputs), with each tap padded to a `multiple` of inputs."""
    edges = np.cumsum([widths[tap.source] for tap in layer.taps])[:-1]
    pieces = [_pad(piece, 1, multiple) for piece in np.split(layer.weights, edges, axis=1)]
    matrix = _pad(np.hstack(pieces), 0, PANEL)
    return matrix.reshape(len(matrix) // PANEL, PANEL, -1)


def _round_up(size: int, multiple: int) -> int:
    return math.ceil(size / multiple) * multiple


def _pad(matrix: Ints, axis: int, multiple: int, value: int = 0) -> Ints:
    shape = list(matrix.shape)
    shape[axis] = -shape[axis] % multiple
    return np.concatenate((matrix, np.full(shape, value, matrix.dtype)), axis)


def _flatten(blocks: list[Ints], dtype: DTypeLike) -> NDArray[Any]:
    """Join `blocks`, starting on a cache line: a load that straddles two costs double."""
    size = sum(block.size for block in blocks)
    memory = np.empty(size + _FETCHED_BYTES, dtype)
    skip = -memory.ctypes.data % _FETCHED_BYTES // memory.itemsize
    return np.concatenate(blocks, axis=None, out=memory[skip : skip + size])
