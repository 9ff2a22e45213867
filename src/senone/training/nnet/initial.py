"""Makes the network that fine-tuning starts from."""

import numpy as np
import torch

from senone.network import Network
from senone.training.data.examples import Targets
from senone.training.data.loader import ExampleSet
from senone.training.nnet.loop import cross_entropy
from senone.training.nnet.network import FloatNetwork
from senone.training.nnet.pretraining import Pass, pretrain, sample_batch
from senone.training.nnet.restore import restore
from senone.training.recipe import Recipe
from senone.training.run import Run

_STATISTICS_UTTERANCES = 200


def initial_network(
    labelled: ExampleSet,
    everything: ExampleSet,
    targets: Targets,
    recipe: Recipe,
    run: Run,
    *,
    trunk: Network | None = None,
    keep_output: bool = False,
) -> tuple[FloatNetwork, list[Pass]]:
    """The hidden layers of `trunk`, or else pretrained ones, with the passes that made them.

    RBMs learn from `everything`, ignoring its labels.
    """
    sample = labelled.sample(_STATISTICS_UTTERANCES, run.rng)
    inputs = torch.tensor(np.concatenate([example.inputs for example in sample])).float()
    deviation, mean = torch.std_mean(inputs, dim=0, correction=0)
    senones = len(targets.log_priors)
    network = FloatNetwork(recipe.network, mean, deviation.clamp(min=1), senones).to(run.device)
    if trunk:
        restore(network, trunk, *sample_batch(network, labelled, run.rng), keep_output=keep_output)
        return network, []
    loss = cross_entropy(targets.log_priors)
    return network, pretrain(network, labelled, everything, loss, recipe, run)
