"""Brings a network to its full depth: as a stack of RBMs, discriminatively, both or neither."""

import copy
import logging
import math
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
import torch
from msgspec.structs import replace
from torch import Tensor

from senone.features import FRAMES_PER_SECOND
from senone.training.data.loader import ExampleSet, feed, new_seed
from senone.training.nnet.loop import Loss, Trainer, check_finite
from senone.training.nnet.network import Affine, FloatNetwork
from senone.training.nnet.rbm import RBM
from senone.training.recipe import SMALL_BATCH, Recipe
from senone.training.run import Run

_log = logging.getLogger(__name__)

_SAMPLE_UTTERANCES = 32
_BLOCK_STEPS = 8192


class Pass(NamedTuple):
    """A point on a learning curve."""

    stage: str  # "rbm", "growth" or "fine-tuning"
    hidden_layers: int
    loss: float  # Per step. For an RBM, the squared reconstruction error.


def pretrain(
    network: FloatNetwork,
    labelled: ExampleSet,
    everything: ExampleSet,
    loss: Loss,
    recipe: Recipe,
    run: Run,
) -> list[Pass]:
    """`network` has no hidden layer yet. RBMs learn from `everything`, ignoring its labels."""
    method, depth = recipe.pretrain.method, recipe.network.layers
    sample = sample_batch(network, labelled, run.rng)
    history: list[Pass] = []
    stack: list[Affine | None] = [None] * depth
    if "rbm" in method:
        scaffold = copy.deepcopy(network)
        for _ in run.track(range(depth), "RBMs", depth):
            scaffold.grow(*sample)
            history += _train_top_as_rbm(scaffold, everything, sample, recipe, run)
        stack = list(scaffold.hidden)
    settings = replace(
        recipe.finetune,
        objective="cross_entropy",
        learning_rate=recipe.pretrain.learning_rate,
        batch_size=recipe.pretrain.batch_size,
    )
    if "discriminative" not in method:
        for layer in stack:
            network.grow(*sample, layer)
        return history
    most_steps = math.ceil(recipe.pretrain.hours * 3600 * FRAMES_PER_SECOND / recipe.network.stride)
    for layer in run.track(stack, "Pretraining", depth):
        network.grow(*sample, layer)
        trainer, layers = Trainer(network, loss, settings, run.rng, run.group), len(network.hidden)

        def step(_: object, trainer: Trainer = trainer) -> float:
            return trainer.run_pass(labelled.part(most_steps, run.rng))

        losses = run.checkpoints.repeat(
            f"Growth {layers}", recipe.pretrain.passes, step, run.rng, trainer.parts
        )
        history += (Pass("growth", layers, value) for value in losses)
    return history


def sample_batch(
    network: FloatNetwork, data: ExampleSet, rng: np.random.Generator
) -> tuple[Tensor, Tensor]:
    """Inputs and the steps present in them, to take statistics from."""
    some = ExampleSet.of(data.sample(_SAMPLE_UTTERANCES, rng))
    _, inputs, present = next(feed(some, network.settings, _BLOCK_STEPS, network.mean.device, rng))
    return inputs.float(), present


def _train_top_as_rbm(
    network: FloatNetwork,
    data: ExampleSet,
    sample: tuple[Tensor, Tensor],
    recipe: Recipe,
    run: Run,
) -> list[Pass]:
    run.group.broadcast_weights(network)
    settings, depth, layer = recipe.rbm, len(network.hidden), network.hidden[-1]
    rbm = RBM.starting_from(layer.weight.detach(), depth == 1, run.group)
    rate = settings.gaussian_learning_rate if rbm.gaussian else settings.learning_rate

    def batches() -> Iterator[Tensor]:
        size = run.group.portion(settings.batch_size, SMALL_BATCH)
        for _, inputs, present in feed(
            data, network.settings, _BLOCK_STEPS, run.device, run.rng, run.group
        ):
            visible = network.top_inputs(inputs, present)
            order = torch.randperm(len(visible), device=visible.device, generator=rbm.generator)
            yield from torch.split(visible[order], size)

    def step(_: object) -> float:
        seed = new_seed(run.rng) + run.group.rank
        rbm.generator = torch.Generator(layer.weight.device).manual_seed(seed)
        return check_finite(rbm.run_pass(batches(), rate, settings.reconstruction == "samples"))

    errors = run.checkpoints.repeat(f"RBM {depth}", settings.passes, step, run.rng, [rbm])
    layer.set_bias(rbm.hidden_bias, network.top_inputs(*sample))
    curve = ", ".join(f"{error:.1f}" for error in errors)
    _log.info("RBM %d, squared reconstruction error by pass: %s", depth, curve)
    return [Pass("rbm", depth, error) for error in errors]
