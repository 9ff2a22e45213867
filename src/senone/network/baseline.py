"""Runs activations that the vector kernel does not take, by the published float steps.

They are baselines for research: 8-bit linear, float, and powers of two above 2^6.
"""

from collections.abc import Callable

import numpy as np

from senone.base.arrays import Floats, Ints
from senone.base.fixedpoint import activate, round_half_up
from senone.network.layers import MAX_INPUT, Network


class BaselineProgram:
    tape_type = np.float64  # In which sums of integer products are exact.

    def __init__(self, network: Network) -> None:
        self.network = network
        self.columns = np.cumsum([0, *network.widths]).tolist()
        self._weights = [layer.weights.T.astype(np.float64) for layer in network.layers]
        self.tape_width = self.columns[-2]

    def runner(self) -> Callable[..., None]:
        return self._advance

    def _advance(
        self, tape: Floats, origin: int, known: int, steps: Ints, last: bool, scores: Ints
    ) -> None:
        """As `kernel.advance`."""
        network, total = self.network, known + len(steps)

        def window(source: int, start: int, stop: int) -> Floats:
            columns = slice(self.columns[source], self.columns[source + 1])
            return tape[origin + start : origin + stop, columns]

        window(0, known, total)[:] = steps & MAX_INPUT
        for index, layer in enumerate(network.layers):
            lag = network.lags[index + 1]
            start, stop = max(0, known - lag), total if last else max(0, total - lag)
            inputs = [window(source, start + shift, stop + shift) for source, shift in layer.taps]
            sums = np.hstack(inputs) @ self._weights[index]
            if index == len(network.layers) - 1:
                scores[:] = round_half_up(sums) - layer.thresholds
            else:
                outputs = activate(sums * layer.scales + layer.biases, network.activation)
                window(index + 1, start, stop)[:] = network.levels.round(outputs)
