"""Turns an integer network back into a float one, to train it further without forgetting."""

import numpy as np
import torch
from torch import Tensor

from senone.network import Network
from senone.training.data.batches import Example
from senone.training.data.loader import Batch
from senone.training.nnet.loop import Loss
from senone.training.nnet.network import Affine, FloatNetwork

_WEIGHT_SIZE = 0.12  # What trained, normalised layers settle at. The size of updates assumes it.


def anchored(loss: Loss, original: FloatNetwork, weight: float) -> Loss:
    """Adds the variance, over senones, of how far the scores have moved from the `original`'s.

    Every senone counts alike. Those that the new speech lacks would otherwise sink, and with them
    all other words, and the rejection of what is outside a grammar.
    """
    original.eval()

    def total(scores: Tensor, batch: Example) -> Tensor:
        _, inputs, present = Batch.of(batch, scores.device)
        with torch.no_grad():
            before, _ = original(inputs, present)
        moved = (scores - before).float()
        moved = moved - moved.mean(dim=2, keepdim=True)
        penalty: Tensor = (moved.square().mean(dim=2) * present).sum()
        return loss(scores, batch) + weight * penalty

    return total


@torch.no_grad()
def restore(
    network: FloatNetwork,
    source: Network,
    inputs: Tensor,
    present: Tensor,
    keep_output: bool = True,
) -> None:
    """Give a network with no hidden layers those of `source`, and perhaps its output layer.

    Where layers are normalised, the batch `inputs` supplies the statistics.
    """
    for index, stored in enumerate(source.layers if keep_output else source.layers[:-1]):
        is_output = stored is source.layers[-1]
        scales = stored.scales * (source.levels.one if index else 1)
        weight = torch.tensor(stored.weights * scales[:, None].astype(np.float32)).to(network.mean)
        bias = torch.tensor(stored.biases).to(weight)
        if not index:  # Its inputs are standardised.
            weight, bias = weight / network.scale, bias + weight @ network.mean
        normalize = network.settings.batch_norm and not is_output
        taps = len(stored.taps)
        layer = Affine(weight.shape[1] // taps, taps // 2, len(weight), normalize, is_output)
        layer.to(weight.device)
        layer.weight.copy_(weight)
        if is_output:
            network.output = layer
            layer.set_bias(bias, weight)
            continue
        network.grow(inputs, present, layer)
        sample = network.top_inputs(inputs, present)
        if layer.norm is None:
            layer.set_bias(bias, sample)
            continue
        gains = weight.square().mean(dim=1).sqrt().clamp(min=1e-20) / _WEIGHT_SIZE
        layer.weight.div_(gains[:, None])
        layer.set_bias(bias / gains, sample)
        layer.norm.weight.mul_(gains)
        layer.norm.bias.mul_(gains)
