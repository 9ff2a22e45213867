"""The one training loop."""

import itertools
import math
from collections.abc import Callable, Iterable

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional
from torch.nn.parallel import DistributedDataParallel

from senone.base.arrays import Floats
from senone.base.device import fastest_dtype
from senone.errors import SenoneError
from senone.training.checkpoints import Stateful
from senone.training.data.batches import GAP, Example
from senone.training.data.loader import Batch, ExampleSet, feed, to_device
from senone.training.distributed import ALONE, ProcessGroup
from senone.training.nnet.multitask import TwoTasks
from senone.training.nnet.network import FloatNetwork
from senone.training.nnet.optimizers import optimizers_for
from senone.training.recipe import ROW_STEPS, SMALL_BATCH, FinetuneSettings, QuantizeSettings

Loss = Callable[[Tensor, Example], Tensor]  # Summed over a batch's steps.
_Batches = tuple[Batch | None, ...]  # One of each task, until that task runs out.

_LEAST_ROWS = 4  # Batch normalisation needs several utterances in each process.
_BATCHES_PER_CHECK = 100  # Reading the loss stalls a GPU.


def cross_entropy(log_priors: Floats) -> Loss:
    priors = log_priors.astype(np.float32)

    def loss(scores: Tensor, batch: Example) -> Tensor:
        logits = scores.flatten(0, 1) + to_device(priors, scores.device)
        labels = to_device(np.maximum(batch.labels, GAP, dtype=np.int64).ravel(), scores.device)
        return functional.cross_entropy(logits, labels, ignore_index=GAP, reduction="sum")

    return loss


def check_finite(loss: float) -> float:
    if not math.isfinite(loss):
        raise SenoneError("Training diverged. Lower the learning rate.")
    return loss


def _steps_by_task(batches: _Batches | None) -> list[int]:
    return [batch.steps if batch else 0 for batch in (*(batches or ()), None, None)[:2]]


class Trainer:
    """Trains all the layers that a network has when this is made."""

    def __init__(
        self,
        learner: FloatNetwork | TwoTasks,
        loss: Loss,
        settings: FinetuneSettings,
        rng: np.random.Generator,
        group: ProcessGroup = ALONE,
    ) -> None:
        self._learner = learner
        self._network = network = learner.network if isinstance(learner, TwoTasks) else learner
        self._loss = loss
        self._settings = settings
        self._rng = rng
        self._group = group
        self._replica = DistributedDataParallel(learner) if group.size > 1 else learner
        layers = network.layers + (learner.private if isinstance(learner, TwoTasks) else [])
        self._optimizers = optimizers_for(layers, settings, fastest_dtype(network.mean.device))
        self.parts: list[Stateful] = [learner, *self._optimizers]

    def run_pass(
        self,
        data: ExampleSet,
        rate_factor: Callable[[int], float] = lambda _: 1.0,
        rounding: QuantizeSettings | None = None,
        machine: ExampleSet | None = None,
    ) -> float:
        """Returns the loss per step. `rate_factor` is given the steps seen so far."""
        settings, group = self._settings, self._group
        self._learner.train()
        total, seen = self._network.mean.new_zeros(()), 0
        updates = group.in_step(self._batches(data, machine), _steps_by_task)
        for count, (batches, steps) in enumerate(updates, 1):
            if batches:
                total += self.add_gradients(batches, rounding)
            else:
                self._add_no_gradients()
            if isinstance(self._learner, TwoTasks):
                self._learner.rest([not task_steps for task_steps in steps])
            for optimizer in self._optimizers:
                for parameters in optimizer.param_groups:
                    parameters["lr"] = settings.learning_rate * rate_factor(seen)
                optimizer.step()
                optimizer.zero_grad()
            seen += int(sum(steps))
            if count % _BATCHES_PER_CHECK == 0:
                check_finite(*group.total(total.item()))
        group.broadcast_weights(self._learner)
        return check_finite(*group.total(total.item())) / max(seen, 1)

    def add_gradients(self, batches: _Batches, rounding: QuantizeSettings | None) -> Tensor:
        """Returns the loss, without waiting for the device."""
        settings = self._settings
        loss, activations = self._forward(batches, rounding)
        penalised = loss
        if settings.sparsity:
            activity = sum(active.sum() / active.shape[2] for active in activations)
            penalised = loss + float(settings.sparsity) * activity
        if self._group.size > 1 and None in batches:
            penalised = penalised + self._zero()
        # Dividing by the nominal size gives a short last batch no more weight per step.
        (penalised / self._batch_size).backward()  # type: ignore[no-untyped-call]
        return loss.detach()

    def _add_no_gradients(self) -> None:
        """A process whose batches have run out still takes part in each update."""
        inputs = self._network.mean.new_zeros(1, 1, self._network.input_width)
        present = torch.ones_like(inputs[:, :, 0], dtype=torch.bool)
        self._learner.eval()
        self._replica(inputs, present)
        self._zero().backward()  # type: ignore[no-untyped-call]

    def _zero(self) -> Tensor:
        """Gives every parameter a gradient, since the other processes wait for them all."""
        return 0 * torch.stack([parameter.sum() for parameter in self._learner.parameters()]).sum()

    @property
    def _in_rows(self) -> bool:
        return self._settings.objective == "mmi" or bool(self._network.settings.hidden_context)

    @property
    def _batch_size(self) -> int:
        """In this process. The processes' gradients are averaged."""
        least = _LEAST_ROWS * ROW_STEPS if self._in_rows else SMALL_BATCH
        return self._group.portion(int(self._settings.batch_size), least)

    def _batches(self, data: ExampleSet, machine: ExampleSet | None) -> Iterable[_Batches]:
        tasks = [(data, self._batch_size)]
        if machine:
            size = self._batch_size
            least, share = ROW_STEPS if self._in_rows else 2, machine.steps / data.steps
            theirs = max(1, round(size * share / (1 + share) / least)) * least
            tasks = [(data, max(size - theirs, least)), (machine, theirs)]
        shape, device = self._network.settings, self._network.mean.device
        return itertools.zip_longest(
            *(
                feed(examples, shape, size, device, self._rng, self._group, self._in_rows)
                for examples, size in tasks
            )
        )

    def _forward(
        self, batches: _Batches, rounding: QuantizeSettings | None
    ) -> tuple[Tensor, list[Tensor]]:
        examples, inputs, present = zip(*filter(None, batches), strict=True)
        if isinstance(self._learner, FloatNetwork):
            scores, activations = self._replica(inputs[0], present[0], rounding)
            return self._loss(scores, examples[0]), activations
        human_rows = len(inputs[0]) if batches[0] else 0
        both, activations = self._replica(
            torch.cat(inputs), torch.cat(present), rounding, human_rows
        )
        losses = [
            weight * self._loss(scores, batch.example)
            for weight, scores, batch in zip(
                (1, self._learner.settings.weight), both, batches, strict=False
            )
            if batch
        ]
        return torch.stack(losses).sum(), activations
