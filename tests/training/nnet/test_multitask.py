"""Two tasks in one network, and taking an integer network up again."""

import numpy as np
import pytest
import torch

from senone.network import NetworkStream, pack, stack_frames
from senone.training.data.batches import GAP, UNSURE, Example
from senone.training.data.loader import ExampleSet
from senone.training.nnet.lfmmi.loss import MutualInformation
from senone.training.nnet.loop import Trainer, cross_entropy
from senone.training.nnet.multitask import TwoTasks
from senone.training.nnet.network import FloatNetwork
from senone.training.nnet.quantize import quantize
from senone.training.nnet.restore import restore
from senone.training.recipe import load_recipe

LABELS = 6


def examples(rng, shift=0):
    """A label is told by its features. The machine's are wrong by `shift`."""
    for _ in range(20):
        labels = rng.integers(LABELS, size=12).repeat(8)
        inputs = rng.integers(20, 30, (len(labels), 3 * LABELS)) + 25 * np.eye(LABELS, dtype=int)[
            labels
        ].repeat(3, 1)
        yield Example(inputs.astype(np.uint8), (labels + shift) % LABELS)


def setup(name="default", **settings):
    torch.manual_seed(0)
    rng = np.random.default_rng(0)
    basics = {
        "network.layers": 3,
        "network.width": 24,
        "network.stride": 3,
        "network.input_context": 1,
    }
    basics |= {"finetune.objective": "cross_entropy", "finetune.batch_size": 192}
    recipe = load_recipe(
        name, basics | {f"multitask.{key}": value for key, value in settings.items()}
    ).sized(1)
    sample = next(examples(rng))
    inputs, present = (
        torch.tensor(sample.inputs[None]).float(),
        torch.ones(1, len(sample.inputs), dtype=bool),
    )

    def empty():
        return FloatNetwork(recipe.network, inputs[0].mean(0), inputs[0].std(0), LABELS)

    network = empty()
    for _ in range(3):
        network.grow(inputs, present)
    learner = TwoTasks(network, recipe.multitask)
    trainer = Trainer(learner, cross_entropy(np.zeros(LABELS)), recipe.finetune, rng)
    for done in range(12):
        human, machine = (ExampleSet.of([*examples(rng, shift)]) for shift in (0, 1))
        trainer.run_pass(human, lambda _, done=done: 2 - done / 6, recipe.quantize, machine)
    return learner.eval(), recipe, sample, inputs, present, empty


@pytest.mark.parametrize("private", [0, 1, 2])
def test_each_head_learns_its_own_labels_and_a_merge_is_their_weighted_sum(private):
    learner, recipe, sample, inputs, present, _ = setup(private_layers=private, weight=3)
    with torch.no_grad():
        (human, machine), _ = learner(inputs.repeat(2, 1, 1), present.repeat(2, 1), None, 1)
    assert (human[0].argmax(1).numpy() == sample.labels).mean() > 0.9
    assert (machine[0].argmax(1).numpy() == (sample.labels + 1) % LABELS).mean() > 0.9
    features = sample.inputs.reshape(-1, LABELS)
    for output, expected in (("discard", human), ("merge", (human + 3 * machine) / 4)):
        folded = learner.folded(output)
        np.testing.assert_allclose(folded.scores(features), expected[0], atol=1e-3)
        integer = quantize(folded, recipe.quantize)
        assert integer.widths[-2] == (48 if private and output == "merge" else 24)
        nats = NetworkStream(pack(integer)).whole(features) * integer.nats_per_score
        assert np.corrcoef(nats.ravel(), expected.ravel())[0, 1] > 0.98


def test_a_merge_may_have_another_share_than_the_loss():
    learner, _, sample, inputs, present, _ = setup(weight=3, merge_share=0.2)
    with torch.no_grad():
        (human, machine), _ = learner(inputs.repeat(2, 1, 1), present.repeat(2, 1), None, 1)
    scores = learner.folded().scores(sample.inputs.reshape(-1, LABELS))
    np.testing.assert_allclose(scores, (0.8 * human + 0.2 * machine)[0], atol=1e-3)


@pytest.mark.parametrize("name", ["default", "classic"])
def test_a_restored_network_computes_what_was_saved(name):
    learner, recipe, sample, inputs, present, empty = setup(name, private_layers=2)
    saved, features = (
        quantize(learner.folded("merge"), recipe.quantize),
        sample.inputs.reshape(-1, LABELS),
    )
    restore(network := empty(), saved, inputs.flip(1), present)
    again = quantize(network, recipe.quantize)
    before, after = (
        NetworkStream(pack(own)).whole(features) * own.nats_per_score for own in (saved, again)
    )
    assert len(before) == len(stack_frames(features, 3))
    assert np.abs(before - after).mean() < 0.02 * before.std()


def test_no_loss_counts_an_unsure_step():
    units = np.arange(LABELS).repeat(4)[None]
    batch = Example(None, np.where(units == 2, UNSURE, units), np.where(units == 2, GAP, units))
    table, priors = np.arange(LABELS).repeat(2).reshape(-1, 2), np.full(LABELS, -np.log(LABELS))
    for loss in (
        cross_entropy(priors),
        MutualInformation(table, [np.arange(LABELS)], priors, 3, 0, 0.25),
    ):
        scores = torch.randn(1, units.size, LABELS, requires_grad=True)
        loss(scores, batch).backward()
        assert (scores.grad.abs().sum(2) == 0).tolist() == (units == 2).tolist()
