"""The passes after pretraining: their learning rate, when rounding starts, and when they stop."""

import math
from functools import partial

import numpy as np

from senone.progress import Track
from senone.training.loop import Data, Loss, Trainer
from senone.training.network import FloatNetwork
from senone.training.pretraining import Pass
from senone.training.recipe import Recipe

_ROUNDING_SHARE = 0.7
_FINISHING_SHARE = 0.12
_WARM_UP_BATCHES = 20


class FineTuning:
    """Call `begin` and then `finish`, which may bring more data for the last passes."""

    def __init__(
        self, network: FloatNetwork, loss: Loss, recipe: Recipe, rng: np.random.Generator
    ) -> None:
        self.history: list[Pass] = []
        self._network = network
        self._trainer = Trainer(network, loss, recipe.finetune, rng)
        self._settings = recipe.finetune
        self._rounding = recipe.quantize if recipe.quantize.rounding == "during" else None
        self._passes = passes = int(recipe.finetune.passes)
        self._finish_from = passes - math.ceil(_FINISHING_SHARE * passes)
        self._round_from = passes - math.ceil(_ROUNDING_SHARE * passes)
        self._settled = False

    def begin(self, data: Data, track: Track) -> None:
        self._run(data, range(self._finish_from), "Fine-tuning", track)

    def finish(self, data: Data, track: Track) -> None:
        # A network that has settled still needs a pass with all the data, and with rounding.
        first = self._passes - 1 if self._settled else self._finish_from
        self._run(data, range(first, self._passes), "Finishing", track)

    def _run(self, data: Data, passes: range, label: str, track: Track) -> None:
        weights = [layer.weight.detach() for layer in self._network.hidden]
        for done in track(passes, label, len(passes)):
            before = [weight.clone() for weight in weights]
            rounding = self._rounding if done >= self._round_from else None
            rate_factor = partial(self._rate_factor, done, data.steps)
            loss = self._trainer.run_pass(data.one_pass(), rate_factor, rounding)
            self.history.append(Pass("fine-tuning", len(weights), loss))
            movement = max(
                float((new - old).norm() / old.norm())
                for new, old in zip(weights, before, strict=True)
            )
            self._settled = movement < self._settings.until_movement
            if self._settled:
                break

    def _rate_factor(self, passes: int, steps_in_pass: int, steps: int) -> float:
        if self._settings.schedule == "constant":
            return 1.0
        done = passes + min(steps / steps_in_pass, 1)
        batches = done * steps_in_pass / int(self._settings.batch_size)
        return min(1, (batches + 1) / _WARM_UP_BATCHES) * (1 - done / self._passes)
