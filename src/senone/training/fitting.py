"""Trains a network from labelled examples, knowing nothing of audio, words or trees."""

import copy
import itertools
import logging
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import NamedTuple

import numpy as np
import torch
from threadpoolctl import threadpool_limits

from senone.arrays import Floats, Ints
from senone.network import Network
from senone.training.checkpoints import NO_CHECKPOINTS, Checkpoints
from senone.training.finetuning import FineTuning
from senone.training.loader import Data
from senone.training.loop import cross_entropy
from senone.training.mmi import MutualInformation
from senone.training.multitask import TwoTasks
from senone.training.network import FloatNetwork
from senone.training.pretraining import Pass, pretrain, sample_batch
from senone.training.recipe import Recipe
from senone.training.restore import anchored, restore
from senone.training.team import Team

_log = logging.getLogger(__name__)

_STATISTICS_UTTERANCES = 200


class Targets(NamedTuple):
    """What the losses need to know of the labels as a whole."""

    log_priors: Floats
    units: Ints  # The (entry, loop) senones of each distinct HMM state.
    sequences: Sequence[Ints]  # The units of each utterance.


@contextmanager
def seeded(seed: int) -> Iterator[np.random.Generator]:
    """Fix every random choice, and leave torch's generator as it was found."""
    # numpy's matrices here are small, so more BLAS threads would only spin.
    with threadpool_limits(1, "blas"), torch.random.fork_rng([]):
        torch.default_generator.manual_seed(seed)
        yield np.random.default_rng(seed)


class Fit:
    """Making one pretrains a network, or takes up the one to `start` from. `run` fine-tunes it."""

    def __init__(
        self,
        data: Data,
        unlabelled: Data,
        targets: Targets,
        recipe: Recipe,
        rng: np.random.Generator,
        team: Team,
        *,
        start: Network | None = None,
        anchor: tuple[Network, float] | None = None,
        two_tasks: bool = False,
        checkpoints: Checkpoints = NO_CHECKPOINTS,
    ) -> None:
        some, device = data.sample(_STATISTICS_UTTERANCES, rng), team.device
        inputs = torch.tensor(np.concatenate([example.inputs for example in some])).float()
        deviation, mean = torch.std_mean(inputs, dim=0, correction=0)
        senones = len(targets.log_priors)
        network = FloatNetwork(recipe.network, mean, deviation.clamp(min=1), senones).to(device)
        loss = cross_entropy(targets.log_priors)
        self._pretraining = []
        blank = copy.deepcopy(network)
        if start:
            restore(network, start, *sample_batch(network, data, rng))
        else:
            self._pretraining = pretrain(
                network, data, unlabelled, loss, recipe, rng, team, checkpoints
            )
        _report_reconstruction(self._pretraining)
        if recipe.finetune.objective == "mmi":
            stride, boost = recipe.network.stride, float(recipe.finetune.boost)
            log_priors, units, sequences = targets
            gpu = device if device.type == "cuda" else None
            loss = MutualInformation(units, sequences, log_priors, stride, boost, gpu=gpu)
        if anchor:
            restore(blank, anchor[0], *sample_batch(blank, data, rng))
            loss = anchored(loss, blank, anchor[1])
        self.learner = TwoTasks(network, recipe.multitask) if two_tasks else network
        self._fine_tuning = FineTuning(
            self.learner, loss, recipe, rng, team, checkpoints, bool(start)
        )

    @property
    def network(self) -> FloatNetwork:
        """As it would be used for recognition now."""
        return self.learner.folded() if isinstance(self.learner, TwoTasks) else self.learner

    @property
    def history(self) -> list[Pass]:
        return self._pretraining + self._fine_tuning.history

    def run(self, label: str, left: float, data: Data, machine: Data | None = None) -> None:
        """Fine-tune until the share `left` of the passes remains. Each label is used once."""
        self._fine_tuning.run(label, left, data, machine)


def _report_reconstruction(history: list[Pass]) -> None:
    machines = (point for point in history if point.stage == "rbm")
    for layer, curve in itertools.groupby(machines, lambda point: point.hidden_layers):
        errors = ", ".join(f"{point.loss:.1f}" for point in curve)
        _log.info("RBM %d, squared reconstruction error by pass: %s", layer, errors)
