"""The one training loop."""

import math
from collections.abc import Callable, Iterable, Iterator
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional

from senone.arrays import Floats
from senone.errors import SenoneError
from senone.training.batches import GAP, Example, frame_batches, row_batches
from senone.training.network import FloatNetwork
from senone.training.optimizers import optimizers_for
from senone.training.recipe import FinetuneSettings, QuantizeSettings

Loss = Callable[[Tensor, Example], Tensor]  # Summed over a batch's steps.


class Data(NamedTuple):
    one_pass: Callable[[], Iterable[Example]]
    steps: int  # In a pass, roughly.


def cross_entropy(log_priors: Floats) -> Loss:
    priors = torch.tensor(log_priors, dtype=torch.float32)

    def loss(scores: Tensor, batch: Example) -> Tensor:
        logits = scores.flatten(0, 1) + priors.to(scores.device)
        labels = torch.as_tensor(batch.labels, dtype=torch.int64, device=scores.device).flatten()
        return functional.cross_entropy(logits, labels, ignore_index=GAP, reduction="sum")

    return loss


def fastest_dtype(device: torch.device) -> torch.dtype:
    """bfloat16 where the CPU multiplies in it; elsewhere it is slower than float32."""
    native = device.type == "cpu" and torch.cpu._is_avx512_bf16_supported()
    return torch.bfloat16 if native else torch.float32


def feed(
    network: FloatNetwork,
    examples: Iterable[Example],
    batch_size: int,
    rng: np.random.Generator,
    in_sequence: bool = False,
) -> Iterator[tuple[Example, Tensor, Tensor]]:
    """Each batch, with its inputs and the steps present in it as the network takes them."""
    settings, device = network.settings, network.mean.device
    pack = row_batches if in_sequence or settings.hidden_context else frame_batches
    dtype = fastest_dtype(device)
    for batch in pack(
        examples, batch_size, max(settings.input_context, settings.hidden_context), rng
    ):
        inputs = torch.as_tensor(batch.inputs, device=device).to(dtype)
        yield batch, inputs, torch.as_tensor(batch.labels != GAP, device=device)


def check_finite(loss: float) -> None:
    if not math.isfinite(loss):
        raise SenoneError("Training diverged. Lower the learning rate.")


class Trainer:
    """Trains all the layers that a network has when this is made."""

    def __init__(
        self,
        network: FloatNetwork,
        loss: Loss,
        settings: FinetuneSettings,
        rng: np.random.Generator,
    ) -> None:
        self._network = network
        self._loss = loss
        self._settings = settings
        self._rng = rng
        self._optimizers = optimizers_for(network, settings, fastest_dtype(network.mean.device))

    def run_pass(
        self,
        examples: Iterable[Example],
        rate_factor: Callable[[int], float] = lambda _: 1.0,
        rounding: QuantizeSettings | None = None,
    ) -> float:
        """Returns the loss per step. `rate_factor` is given the steps seen so far."""
        network, settings = self._network.train(), self._settings
        size, in_sequence = int(settings.batch_size), settings.objective == "mmi"
        total, seen = 0.0, 0
        for batch, inputs, present in feed(network, examples, size, self._rng, in_sequence):
            scores, activations = network(inputs, present, rounding)
            loss = self._loss(scores, batch)
            total += loss.item()
            check_finite(total)
            if settings.sparsity:
                activity = sum(active.sum() / active.shape[2] for active in activations)
                loss = loss + float(settings.sparsity) * activity
            # Dividing by the nominal size gives a short last batch no more weight per step.
            (loss / size).backward()  # type: ignore[no-untyped-call]
            for optimizer in self._optimizers:
                for group in optimizer.param_groups:
                    group["lr"] = settings.learning_rate * rate_factor(seen)
                optimizer.step()
                optimizer.zero_grad()
            seen += int(present.sum())
        return total / max(seen, 1)
