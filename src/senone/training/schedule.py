"""The order of training: growth, then fine-tuning, with rounding in its later part."""

import logging
import math
from collections.abc import Callable, Iterable
from functools import partial
from typing import NamedTuple

import numpy as np

from senone.progress import Track
from senone.training.batches import Example
from senone.training.loop import Loss, Trainer
from senone.training.network import FloatNetwork
from senone.training.recipe import Recipe

_log = logging.getLogger(__name__)

import os
_ROUNDING_SHARE = float(os.environ.get("QS",0.3))
_FINISHING_SHARE = 0.12
_WARM_UP_BATCHES = 20


class Data(NamedTuple):
    one_pass: Callable[[], Iterable[Example]]
    steps: int  # In a pass, roughly.


def grow(
    network: FloatNetwork,
    data: Data,
    loss: Loss,
    recipe: Recipe,
    rng: np.random.Generator,
    track: Track,
) -> None:
    """Bring the network to its full depth, by discriminative pretraining unless told not to."""
    depth = recipe.network.layers
    for _ in track(range(depth), "Pretraining", depth):
        network.grow()
        if recipe.pretrain.method == "discriminative":
            trainer = Trainer(network, recipe.finetune, rng)
            for _ in range(recipe.pretrain.passes):
                value = trainer.run_pass(data.one_pass(), loss, lambda _: recipe.finetune.learning_rate)
                _log.debug("%d hidden layers: loss %.4f", len(network.layers) - 1, value)


class FineTuning:
    """One run of passes with a falling learning rate. The data may change for its last part."""

    def __init__(
        self, network: FloatNetwork, loss: Loss, recipe: Recipe, rng: np.random.Generator
    ) -> None:
        self._trainer = Trainer(network, recipe.finetune, rng)
        self._loss = loss
        self._recipe = recipe
        self._passes = passes = recipe.finetune.passes
        self._finish_from = passes - math.ceil(_FINISHING_SHARE * passes)
        self._round_from = passes - math.ceil(_ROUNDING_SHARE * passes)

    def begin(self, data: Data, track: Track) -> None:
        self._run(data, range(self._finish_from), "Fine-tuning", track)

    def finish(self, data: Data, track: Track) -> None:
        self._run(data, range(self._finish_from, self._passes), "Finishing", track)

    def _run(self, data: Data, passes: range, label: str, track: Track) -> None:
        quantize = self._recipe.quantize
        for done in track(passes, label, len(passes)):
            rounds = quantize.rounding == "during" and done >= self._round_from
            rate_at = partial(self._rate, done, data.steps)
            value = self._trainer.run_pass(
                data.one_pass(), self._loss, rate_at, quantize if rounds else None
            )
            _log.debug("Pass %d: loss %.4f", done + 1, value)

    def _rate(self, passes: int, steps_in_pass: int, steps: int) -> float:
        settings = self._recipe.finetune
        done = passes + min(steps / steps_in_pass, 1)
        warmth = min(1, (done * steps_in_pass / settings.batch_size + 1) / _WARM_UP_BATCHES)
        return settings.learning_rate * warmth * (1 - done / self._passes)
