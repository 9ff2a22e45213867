"""One network with two tasks: transcripts by people, and transcripts by a machine."""

import copy
import itertools

import torch
from torch import Tensor, nn

from senone.training.nnet.network import Affine, FloatNetwork
from senone.training.recipe import MultitaskSettings, QuantizeSettings


class TwoTasks(nn.Module):
    """`network` is the human task's. The machine task has its own copy of the top layers."""

    def __init__(self, network: FloatNetwork, settings: MultitaskSettings) -> None:
        super().__init__()
        self.network = network
        self.settings = settings
        self._shared = len(network.hidden) - settings.private_layers
        self._private = nn.ModuleList(copy.deepcopy(network.layers[self._shared :]))

    @property
    def private(self) -> list[Affine]:
        return [layer for layer in self._private if isinstance(layer, Affine)]

    @property
    def _branches(self) -> tuple[list[Affine], list[Affine]]:
        return self.network.layers[self._shared :], self.private

    def rest(self, idle: list[bool]) -> None:
        """An idle task's layers need no gradient at all: on zeros, momentum would move them."""
        for layers in itertools.compress(self._branches, idle):
            for layer in layers:
                layer.zero_grad()

    def forward(
        self,
        inputs: Tensor,
        present: Tensor,
        rounding: QuantizeSettings | None = None,
        human_rows: int = 0,
    ) -> tuple[list[Tensor | None], list[Tensor]]:
        """Each task's scores, for its own rows, and all hidden activations."""
        network = self.network
        activations = network.activate(network.hidden[: self._shared], inputs, present, rounding)[
            1:
        ]
        sizes = [human_rows, len(inputs) - human_rows]
        scores: list[Tensor | None] = []
        for (*hidden, output), trunk, steps in zip(
            self._branches,
            torch.split(activations[-1], sizes),
            torch.split(present, sizes),
            strict=True,
        ):
            if not len(trunk):
                scores.append(None)
                continue
            sources = network.activate(hidden, trunk, steps, rounding)
            scores.append(network.net_input(output, sources[-1], rounding))
            activations += sources[1:]
        return scores, activations

    @torch.no_grad()
    def folded(self, output: str | None = None) -> FloatNetwork:
        """A plain network for recognition, with the machine task discarded or merged.

        Merged scores are a weighted sum, so two heads on one trunk become one matrix. Private
        layers go side by side, each reading only its own half of the layer below.
        """
        network = copy.deepcopy(self.network)
        if (output or self.settings.output) == "discard":
            return network
        *hidden, (head, machine_head) = zip(
            network.layers[self._shared :], self.private, strict=True
        )
        for depth, (layer, other) in enumerate(hidden):
            _widen(layer, other, reads_halves=depth > 0)
        if (share := self.settings.merge_share) == "auto":
            share = self.settings.weight / (1 + self.settings.weight)
        weights = (1 - share) * head.weight, share * machine_head.weight
        head.weight = nn.Parameter(torch.cat(weights, 1) if hidden else weights[0] + weights[1])
        assert head.bias is not None
        assert machine_head.bias is not None
        head.bias.lerp_(machine_head.bias, share)
        return network


def _widen(layer: Affine, other: Affine, reads_halves: bool) -> None:
    ours, theirs = (
        part.weight.view(len(part.weight), 2 * part.context + 1, -1) for part in (layer, other)
    )
    if reads_halves:
        zeros = torch.zeros_like(ours)
        ours, theirs = torch.cat((ours, zeros), 2), torch.cat((zeros, theirs), 2)
    mine, others = layer.state_dict(), other.state_dict()
    joined = {
        name: torch.cat((part, others[name])) if part.ndim else part for name, part in mine.items()
    }
    joined["weight"] = torch.cat((ours, theirs)).flatten(1)
    wide = Affine(ours.shape[2], layer.context, 2 * len(ours), layer.norm is not None)
    wide.to(ours.device).load_state_dict(joined)
    layer.weight, layer.bias, layer.norm = wide.weight, wide.bias, wide.norm
