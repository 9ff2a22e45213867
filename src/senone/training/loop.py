"""The one training loop."""

import itertools
import math
from collections.abc import Callable, Iterable, Iterator
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional

from senone.arrays import Floats
from senone.errors import SenoneError
from senone.precision import fastest_dtype
from senone.training.batches import GAP, ROW_STEPS, Example, frame_batches, row_batches
from senone.training.checkpoints import Stateful
from senone.training.multitask import TwoTasks
from senone.training.network import FloatNetwork
from senone.training.optimizers import optimizers_for
from senone.training.recipe import FinetuneSettings, QuantizeSettings

Loss = Callable[[Tensor, Example], Tensor]  # Summed over a batch's steps.
_Batch = tuple[Example, Tensor, Tensor]


class Data(NamedTuple):
    one_pass: Callable[[], Iterable[Example]]
    steps: int  # In a pass, roughly.


class MachineTask(NamedTuple):
    examples: Iterable[Example]
    share: float  # Of the steps in a pass.


def cross_entropy(log_priors: Floats) -> Loss:
    priors = torch.tensor(log_priors, dtype=torch.float32)

    def loss(scores: Tensor, batch: Example) -> Tensor:
        logits = scores.flatten(0, 1) + priors.to(scores.device)
        labels = torch.as_tensor(batch.labels, dtype=torch.int64, device=scores.device).flatten()
        return functional.cross_entropy(
            logits, labels.clamp(min=GAP), ignore_index=GAP, reduction="sum"
        )

    return loss


def feed(
    network: FloatNetwork,
    examples: Iterable[Example],
    batch_size: int,
    rng: np.random.Generator,
    in_sequence: bool = False,
) -> Iterator[_Batch]:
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
        learner: FloatNetwork | TwoTasks,
        loss: Loss,
        settings: FinetuneSettings,
        rng: np.random.Generator,
    ) -> None:
        self._learner = learner
        self._network = network = learner.network if isinstance(learner, TwoTasks) else learner
        self._loss = loss
        self._settings = settings
        self._rng = rng
        layers = network.layers + (learner.private if isinstance(learner, TwoTasks) else [])
        self._optimizers = optimizers_for(layers, settings, fastest_dtype(network.mean.device))
        self.parts: list[Stateful] = [learner, *self._optimizers]

    def run_pass(
        self,
        examples: Iterable[Example],
        rate_factor: Callable[[int], float] = lambda _: 1.0,
        rounding: QuantizeSettings | None = None,
        machine: MachineTask | None = None,
    ) -> float:
        """Returns the loss per step. `rate_factor` is given the steps seen so far."""
        settings = self._settings
        self._learner.train()
        total, seen = 0.0, 0
        for batches in self._batches(examples, machine):
            loss, activations = self._forward(batches, rounding)
            total += loss.item()
            check_finite(total)
            if settings.sparsity:
                activity = sum(active.sum() / active.shape[2] for active in activations)
                loss = loss + float(settings.sparsity) * activity
            # Dividing by the nominal size gives a short last batch no more weight per step.
            (loss / int(settings.batch_size)).backward()  # type: ignore[no-untyped-call]
            for optimizer in self._optimizers:
                for group in optimizer.param_groups:
                    group["lr"] = settings.learning_rate * rate_factor(seen)
                optimizer.step()
                optimizer.zero_grad()
            seen += sum(int(batch[2].sum()) for batch in batches if batch)
        return total / max(seen, 1)

    def _batches(
        self, examples: Iterable[Example], machine: MachineTask | None
    ) -> Iterable[tuple[_Batch | None, ...]]:
        """A batch of each task, until that task runs out."""
        network, size = self._network, int(self._settings.batch_size)
        in_sequence = self._settings.objective == "mmi"
        tasks = [(examples, size)]
        if machine:
            least = ROW_STEPS if in_sequence or network.settings.hidden_context else 2
            theirs = max(1, round(size * machine.share / least)) * least
            tasks = [(examples, max(size - theirs, least)), (machine.examples, theirs)]
        return itertools.zip_longest(
            *(feed(network, *task, self._rng, in_sequence) for task in tasks)
        )

    def _forward(
        self, batches: tuple[_Batch | None, ...], rounding: QuantizeSettings | None
    ) -> tuple[Tensor, list[Tensor]]:
        examples, inputs, present = zip(*filter(None, batches), strict=True)
        if isinstance(self._learner, FloatNetwork):
            scores, activations = self._learner(inputs[0], present[0], rounding)
            return self._loss(scores, examples[0]), activations
        human_rows = len(inputs[0]) if batches[0] else 0
        both, activations = self._learner(
            torch.cat(inputs), torch.cat(present), rounding, human_rows
        )
        losses = [
            weight * self._loss(scores, batch[0])
            for weight, scores, batch in zip(
                (1, self._learner.settings.weight), both, batches, strict=False
            )
            if batch
        ]
        return torch.stack(losses).sum(), activations
