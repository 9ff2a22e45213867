"""The one training loop."""

from collections.abc import Callable, Iterable

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional

from senone.arrays import Floats
from senone.errors import SenoneError
from senone.training.batches import GAP, Example, batches
from senone.training.network import FloatNetwork
from senone.training.optimizers import optimizers_for
from senone.training.recipe import FinetuneSettings, QuantizeSettings

Loss = Callable[[Tensor, Example], Tensor]  # Summed over a batch's steps.


def cross_entropy(log_priors: Floats) -> Loss:
    priors = torch.tensor(log_priors, dtype=torch.float32)

    def loss(scores: Tensor, batch: Example) -> Tensor:
        logits = scores.flatten(0, 1) + priors.to(scores.device)
        labels = torch.as_tensor(batch.labels, dtype=torch.int64, device=scores.device).flatten()
        return functional.cross_entropy(logits, labels, ignore_index=GAP, reduction="sum")

    return loss


def fastest_dtype(device: torch.device) -> torch.dtype:
    """bfloat16 where the hardware multiplies in it; elsewhere it is slower than float32."""
    native = device.type == "cpu" and torch.cpu._is_avx512_bf16_supported()
    return torch.bfloat16 if native else torch.float32


class Trainer:
    """Trains all of a network's layers, as they are when it is made."""

    def __init__(
        self, network: FloatNetwork, settings: FinetuneSettings, rng: np.random.Generator
    ) -> None:
        self._network = network
        self._settings = settings
        self._rng = rng
        self._device = network.mean.device
        self._dtype = fastest_dtype(self._device)
        self._optimizers = optimizers_for(network, settings, self._dtype)

    def run_pass(
        self,
        examples: Iterable[Example],
        loss_of: Loss,
        rate_at: Callable[[int], float],
        rounding: QuantizeSettings | None = None,
    ) -> float:
        """Returns the loss per step. `rate_at` maps the steps seen so far to a learning rate."""
        network, settings = self._network.train(), self._settings
        total, seen = 0.0, 0
        for batch in batches(examples, settings.batch_size, network.reach, self._rng):
            present = torch.as_tensor(batch.labels != GAP, device=self._device)
            inputs = torch.as_tensor(batch.inputs, device=self._device).to(self._dtype)
            scores, activations = network(inputs, present, rounding)
            loss = loss_of(scores, batch)
            total += loss.item()
            if settings.sparsity:
                activity = sum(active.sum() / active.shape[2] for active in activations)
                loss = loss + settings.sparsity * activity
            # Dividing by the nominal size gives a short last batch no more weight per step.
            (loss / settings.batch_size).backward()  # type: ignore[no-untyped-call]
            for optimizer in self._optimizers:
                for group in optimizer.param_groups:
                    group["lr"] = rate_at(seen)
                optimizer.step()
                optimizer.zero_grad()
            seen += int(present.sum())
            if not np.isfinite(total):
                raise SenoneError("Training diverged. Lower the learning rate.")
        return total / max(seen, 1)
