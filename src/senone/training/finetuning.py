"""The passes after pretraining: their learning rate, when rounding starts, and when they stop."""

import math
from collections.abc import Sequence
from functools import partial

import numpy as np

from senone.training.checkpoints import Checkpoints
from senone.training.loader import Data
from senone.training.loop import Loss, Trainer
from senone.training.multitask import TwoTasks
from senone.training.network import Affine, FloatNetwork
from senone.training.pretraining import Pass
from senone.training.recipe import Recipe
from senone.training.team import Team

FINISHING_SHARE = 0.12
_ROUNDING_SHARE = 0.7
_WARM_UP_BATCHES = 20
_LEAST_HUMAN_SHARE = 0.2


class FineTuning:
    """The schedule is run in stretches, between which the data may change."""

    def __init__(
        self,
        learner: FloatNetwork | TwoTasks,
        loss: Loss,
        recipe: Recipe,
        rng: np.random.Generator,
        team: Team,
        checkpoints: Checkpoints,
        is_trained: bool,
    ) -> None:
        self.history: list[Pass] = []
        network = learner.network if isinstance(learner, TwoTasks) else learner
        self._hidden: list[Affine] = network.hidden
        self._trainer = Trainer(learner, loss, recipe.finetune, rng, team)
        self._team = team
        self._settings = recipe.finetune
        self._rounding = recipe.quantize if recipe.quantize.rounding == "during" else None
        self._passes = passes = int(recipe.finetune.passes)
        self._round_from = 0 if is_trained else passes - math.ceil(_ROUNDING_SHARE * passes)
        self._repeat = partial(
            checkpoints.repeat, rng=rng, parts=self._trainer.parts, track=team.track
        )
        self._done = 0
        self._settled = False

    def run(self, label: str, left: float, data: Data, machine: Data | None) -> None:
        """Train until the share `left` of the passes remains."""
        end = self._passes - math.ceil(left * self._passes)
        # A network that has settled still needs a last pass, with all the data and with rounding.
        first = max(self._done, end - (left == 0)) if self._settled else self._done

        def step(results: Sequence[tuple[float, bool]]) -> tuple[float, bool] | None:
            if results and results[-1][1]:
                return None
            return self._run_pass(first + len(results), data, machine)

        if first < end:
            for loss, self._settled in self._repeat(label, end - first, step):  # noqa: B020
                self.history.append(Pass("fine-tuning", len(self._hidden), loss))
        self._done = end

    def _run_pass(self, done: int, data: Data, machine: Data | None) -> tuple[float, bool]:
        weights = [layer.weight.detach() for layer in self._hidden]
        before = [weight.clone() for weight in weights]
        if machine:  # A small human task is repeated, so that every batch has enough of it.
            wanted = _LEAST_HUMAN_SHARE / (1 - _LEAST_HUMAN_SHARE) * machine.steps
            data = data.repeated(math.ceil(wanted / data.steps))
        steps = data.steps + (machine.steps if machine else 0)
        rounding = self._rounding if done >= self._round_from else None
        loss = self._trainer.run_pass(
            data, partial(self._rate_factor, done, steps), rounding, machine
        )
        movement = max(
            float((new - old).norm() / old.norm()) for new, old in zip(weights, before, strict=True)
        )
        return loss, self._team.agree(movement < self._settings.until_movement)

    def _rate_factor(self, passes: int, steps_in_pass: int, steps: int) -> float:
        if self._settings.schedule == "constant":
            return 1.0
        done = passes + min(steps / steps_in_pass, 1)
        batches = done * steps_in_pass / int(self._settings.batch_size)
        return min(1, (batches + 1) / _WARM_UP_BATCHES) * (1 - done / self._passes)
