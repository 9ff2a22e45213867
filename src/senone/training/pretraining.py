"""Brings a network to its full depth: as a stack of RBMs, discriminatively, both or neither."""

import copy
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
import torch
from msgspec.structs import replace
from torch import Tensor

from senone.training.checkpoints import NO_CHECKPOINTS, Checkpoints
from senone.training.loader import Data, feed, new_seed
from senone.training.loop import Loss, Trainer, check_finite
from senone.training.network import Affine, FloatNetwork
from senone.training.rbm import RBM
from senone.training.recipe import SMALL_BATCH, Recipe
from senone.training.team import Team

_SAMPLE_UTTERANCES = 32
_BLOCK_STEPS = 8192


class Pass(NamedTuple):
    """A point on a learning curve."""

    stage: str  # "rbm", "growth" or "fine-tuning"
    hidden_layers: int
    loss: float  # Per step. For an RBM, the squared reconstruction error.


def pretrain(
    network: FloatNetwork,
    labelled: Data,
    everything: Data,
    loss: Loss,
    recipe: Recipe,
    rng: np.random.Generator,
    team: Team,
    checkpoints: Checkpoints = NO_CHECKPOINTS,
) -> list[Pass]:
    """`network` has no hidden layer yet. RBMs learn from `everything`, ignoring its labels."""
    method, depth = recipe.pretrain.method, recipe.network.layers
    sample = sample_batch(network, labelled, rng)
    history: list[Pass] = []
    stack: list[Affine | None] = [None] * depth
    if "rbm" in method:
        scaffold = copy.deepcopy(network)
        for _ in team.track(range(depth), "RBMs", depth):
            scaffold.grow(*sample)
            history += _train_top_as_rbm(
                scaffold, everything, sample, recipe, rng, team, checkpoints
            )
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
    for layer in team.track(stack, "Pretraining", depth):
        network.grow(*sample, layer)
        trainer, layers = Trainer(network, loss, settings, rng, team), len(network.hidden)

        def step(_: object, trainer: Trainer = trainer) -> float:
            return trainer.run_pass(labelled)

        losses = checkpoints.repeat(
            f"Growth {layers}", recipe.pretrain.passes, step, rng, trainer.parts
        )
        history += (Pass("growth", layers, value) for value in losses)
    return history


def sample_batch(
    network: FloatNetwork, data: Data, rng: np.random.Generator
) -> tuple[Tensor, Tensor]:
    """Inputs and the steps present in them, to take statistics from."""
    some = Data.of(data.sample(_SAMPLE_UTTERANCES, rng))
    _, inputs, present = next(feed(network, some, _BLOCK_STEPS, rng))
    return inputs.float(), present


def _train_top_as_rbm(
    network: FloatNetwork,
    data: Data,
    sample: tuple[Tensor, Tensor],
    recipe: Recipe,
    rng: np.random.Generator,
    team: Team,
    checkpoints: Checkpoints,
) -> list[Pass]:
    team.copy_first(network)
    settings, depth, layer = recipe.rbm, len(network.hidden), network.hidden[-1]
    rbm = RBM.starting_from(layer.weight.detach(), depth == 1, team)
    rate = settings.gaussian_learning_rate if rbm.gaussian else settings.learning_rate

    def batches() -> Iterator[Tensor]:
        size = team.portion(settings.batch_size, SMALL_BATCH)
        for _, inputs, present in feed(network, data, _BLOCK_STEPS, rng, team):
            visible = network.top_inputs(inputs, present)
            order = torch.randperm(len(visible), device=visible.device, generator=rbm.generator)
            yield from torch.split(visible[order], size)

    def step(_: object) -> float:
        seed = new_seed(rng) + team.rank
        rbm.generator = torch.Generator(layer.weight.device).manual_seed(seed)
        return check_finite(rbm.run_pass(batches(), rate, settings.reconstruction == "samples"))

    errors = checkpoints.repeat(f"RBM {depth}", settings.passes, step, rng, [rbm])
    layer.set_bias(rbm.hidden_bias, network.top_inputs(*sample))
    return [Pass("rbm", depth, error) for error in errors]
