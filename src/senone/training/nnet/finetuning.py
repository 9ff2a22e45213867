"""The passes after pretraining: their learning rate, when rounding starts, and when they stop."""

import math
from collections.abc import Sequence
from functools import partial
from typing import NamedTuple

from senone.network import Network
from senone.training.data.examples import Targets
from senone.training.data.loader import ExampleSet
from senone.training.nnet.lfmmi.loss import MutualInformation
from senone.training.nnet.loop import Loss, Trainer, cross_entropy
from senone.training.nnet.multitask import TwoTasks
from senone.training.nnet.network import Affine, FloatNetwork
from senone.training.nnet.pretraining import Pass, sample_batch
from senone.training.nnet.restore import anchored, restore
from senone.training.recipe import Recipe
from senone.training.run import Run

FINISHING_SHARE = 0.12
_ROUNDING_SHARE = 0.7
_WARM_UP_BATCHES = 20
_LEAST_HUMAN_SHARE = 0.2


class Anchor(NamedTuple):
    """A network whose scores training is held near, and how firmly."""

    network: Network
    weight: float


def objective(
    network: FloatNetwork,
    data: ExampleSet,
    targets: Targets,
    recipe: Recipe,
    run: Run,
    anchor: Anchor | None = None,
) -> Loss:
    loss = cross_entropy(targets.log_priors)
    if recipe.finetune.objective == "mmi":
        loss = MutualInformation(
            targets.units,
            targets.sequences,
            targets.log_priors,
            stride=recipe.network.stride,
            boost=float(recipe.finetune.boost),
            smoothing=recipe.finetune.smoothing,
            gpu=run.device if run.device.type == "cuda" else None,
            silence=targets.silence,
        )
    if not anchor:
        return loss
    original = network.without_hidden_layers()
    restore(original, anchor.network, *sample_batch(original, data, run.rng))
    return anchored(loss, original, anchor.weight)


class FineTuning:
    """The state of the schedule. `fine_tune` advances it in stretches, with any data in each."""

    def __init__(
        self,
        network: FloatNetwork,
        loss: Loss,
        recipe: Recipe,
        run: Run,
        history: Sequence[Pass] = (),
        *,
        two_tasks: bool = False,
        is_trained: bool = False,
    ) -> None:
        self.learner = TwoTasks(network, recipe.multitask) if two_tasks else network
        self.history = list(history)
        self.run = run
        self.trainer = Trainer(self.learner, loss, recipe.finetune, run.rng, run.group)
        self.passes = passes = int(recipe.finetune.passes)
        self.done = 0
        self.is_settled = False
        self.hidden: list[Affine] = network.hidden
        self._settings = recipe.finetune
        self._rounding = recipe.quantize if recipe.quantize.rounding == "during" else None
        self._round_from = 0 if is_trained else passes - math.ceil(_ROUNDING_SHARE * passes)

    @property
    def network(self) -> FloatNetwork:
        """As it would be used for recognition now."""
        return self.learner.folded() if isinstance(self.learner, TwoTasks) else self.learner

    def run_pass(
        self, done: int, data: ExampleSet, machine: ExampleSet | None = None
    ) -> tuple[float, bool]:
        """The loss, and whether the hidden layers have all but stopped moving."""
        weights = [layer.weight.detach() for layer in self.hidden]
        before = [weight.clone() for weight in weights]
        if machine:  # A small human task is repeated, so that every batch has enough of it.
            wanted = _LEAST_HUMAN_SHARE / (1 - _LEAST_HUMAN_SHARE) * machine.steps
            data = data.repeated(math.ceil(wanted / data.steps))
        steps = data.steps + (machine.steps if machine else 0)
        rounding = self._rounding if done >= self._round_from else None
        loss = self.trainer.run_pass(
            data, partial(self._rate_factor, done, steps), rounding, machine
        )
        movement = max(
            float((new - old).norm() / old.norm()) for new, old in zip(weights, before, strict=True)
        )
        return loss, self.run.group.broadcast(movement < self._settings.until_movement)

    def _rate_factor(self, passes: int, steps_in_pass: int, steps: int) -> float:
        if self._settings.schedule == "constant":
            return 1.0
        done = passes + min(steps / steps_in_pass, 1)
        batches = done * steps_in_pass / int(self._settings.batch_size)
        return min(1, (batches + 1) / _WARM_UP_BATCHES) * (1 - done / self.passes)


def fine_tune(state: FineTuning, tasks: Sequence[ExampleSet], label: str, *, until: float) -> None:
    """Train until only the share `until` of the passes remains. Each `label` is used once.

    The second of the `tasks`, if there are two, is the machine's.
    """
    end, run = state.passes - math.ceil(until * state.passes), state.run
    # A network that has settled still needs a last pass, with all the data and with rounding.
    first = max(state.done, end - (until == 0)) if state.is_settled else state.done

    def step(results: Sequence[tuple[float, bool]]) -> tuple[float, bool] | None:
        has_settled = results and results[-1][1]
        return None if has_settled else state.run_pass(first + len(results), *tasks)

    if first < end:
        parts = state.trainer.parts
        results = run.checkpoints.repeat(label, end - first, step, run.rng, parts, run.track)
        state.history += [Pass("fine-tuning", len(state.hidden), loss) for loss, _ in results]
        state.is_settled = results[-1][1]
    state.done = end
