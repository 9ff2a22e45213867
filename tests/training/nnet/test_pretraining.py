import itertools
import math

import numpy as np
import pytest
import torch
from helpers.builders import blobs

from senone import SenoneError
from senone.training.classifier import train_network
from senone.training.data.batches import GAP, Example, frame_batches, row_batches
from senone.training.data.loader import ExampleSet
from senone.training.nnet import loop, pretraining, rbm
from senone.training.nnet.curvature import best_deviation, weight_deviation
from senone.training.nnet.network import FloatNetwork
from senone.training.nnet.rbm import RBM
from senone.training.recipe import load_recipe
from senone.training.run import Run

SMALL = {"network.layers": 3, "network.width": 24, "network.input_context": 1}


def numbered_examples(lengths):
    """Each step's label is its number, and so is its input, less one."""
    numbers = np.split(np.arange(sum(lengths)), np.cumsum(lengths)[:-1])
    return [Example(np.stack((own + 1, own % 7), axis=1), own) for own in numbers]


@pytest.mark.parametrize("size", [1, 7, 200])
@pytest.mark.parametrize("pool", [50, 10**6])
def test_batches_hold_each_step_once_with_its_own_context(size, pool, monkeypatch):
    monkeypatch.setattr("senone.training.data.batches.SHUFFLED_STEPS", pool)
    rng = np.random.default_rng(size)
    examples = numbered_examples(rng.integers(1, 130, 12))
    windows = {
        label: np.pad(own.inputs, ((2, 2), (0, 0)))[at : at + 5].ravel().tolist()
        for own in examples
        for at, label in enumerate(own.labels)
    }
    frames = list(frame_batches(examples, size, 2, rng))
    seen = [
        (b.labels[row, 0], b.inputs[row, 0].tolist()) for b in frames for row in range(len(b[0]))
    ]
    assert seen != sorted(seen) == sorted(windows.items())
    assert max(len(batch.labels) for batch in frames) <= size + (size > 1)
    rows = list(row_batches(examples, size, 2, rng))
    labels = np.concatenate([batch.labels for batch in rows], axis=None)
    assert sorted(labels[labels != GAP]) == list(windows)
    assert all((batch.inputs[:, :, 0] == batch.labels + 1).all() for batch in rows)


def test_each_part_of_a_corpus_is_another_draw_of_whole_utterances():
    data, rng = ExampleSet.of(numbered_examples([10] * 50)), np.random.default_rng(0)
    assert data.part(500, rng) is data
    parts = [data.part(100, rng).sample(50, rng) for _ in range(2)]
    first, second = ({example.labels[0] for example in part} for part in parts)
    assert len(first) == len(second) == 10
    assert first != second


@pytest.mark.parametrize("name", ["classic", "default"])
@pytest.mark.parametrize("passes", [1, 2])
def test_growth_keeps_layers_replaces_the_output_and_trains_all(name, passes, monkeypatch):
    recipe = load_recipe(name, SMALL | {"pretrain.passes": passes}).sized(1)
    examples = numbered_examples([150, 90, 60])
    data = ExampleSet.of(examples)
    stages, seen = [], []
    inner, run_pass = loop.cross_entropy(np.zeros(300)), loop.Trainer.run_pass

    def loss(scores, batch):
        seen.extend(batch.labels[batch.labels != GAP])
        return inner(scores, batch)

    def watched(trainer, examples):
        before = [layer.weight.detach().clone() for layer in network.layers]
        value = run_pass(trainer, examples)
        stages.append((before, [layer.weight.detach().clone() for layer in network.layers]))
        assert sorted(seen) == list(range(300))
        seen.clear()
        return value

    monkeypatch.setattr(loop.Trainer, "run_pass", watched)
    with Run().seeded() as run:
        network = FloatNetwork(recipe.network, torch.zeros(2), torch.tensor([150.0, 3]), 300)
        pretraining.pretrain(network, data, data, loss, recipe, run)
    assert [len(before) - 1 for before, _ in stages] == np.repeat([1, 2, 3], passes).tolist()
    for before, after in stages:
        assert not any(map(torch.equal, before, after, strict=True))
    for (_, (*trained, output)), (next_start, _) in itertools.pairwise(stages):
        assert all(map(torch.equal, trained, next_start, strict=False))
        assert torch.equal(output, next_start[-1]) == (len(next_start) == len(trained) + 1)


def test_curvature_gives_the_published_values():
    assert best_deviation(torch.sigmoid) == pytest.approx(1.408, abs=0.002)
    assert best_deviation(torch.tanh) == pytest.approx(0.704, abs=0.002)
    inputs = torch.randn(4000, 539, generator=torch.Generator().manual_seed(0))
    assert weight_deviation(best_deviation(torch.sigmoid), inputs) == pytest.approx(
        0.060, abs=0.001
    )
    with pytest.raises(ValueError, match="piecewise"):
        best_deviation(torch.relu)


@pytest.mark.parametrize(("init", "deviation"), [("auto", 1.408), (3, 3)])
def test_every_grown_layer_starts_where_the_sigmoid_bends_most_or_where_told(init, deviation):
    recipe = load_recipe(
        "classic", {"network.width": 1500, "network.input_context": 0, "network.init": init}
    ).sized(1)
    with Run(0).seeded():
        network = FloatNetwork(recipe.network, torch.full([50], 30.0), torch.full([50], 8.0), 2)
        inputs, present = 30 + 8 * torch.randn(200, 1, 50), torch.ones(200, 1, dtype=torch.bool)
        for _ in range(3):
            network.grow(inputs, present)
            net = network.top_inputs(inputs, present) @ network.hidden[-1].weight.T
            assert net.std().item() == pytest.approx(deviation, rel=0.06)
            assert not network.hidden[-1].bias.any()


@pytest.mark.parametrize(
    ("gaussian", "sample_all", "recalled", "echoed"),
    [
        # The visible (1, 0) gives the hidden unit 0.75, which is drawn as 1.
        (False, False, (0.75, 0.25), 1 / (1 + 3**-0.5)),
        (False, True, (1, 0), 1),
        (True, False, (math.log(3), -math.log(3)), 1 / (1 + 9 ** -math.log(3))),
        (True, True, (math.log(3) - 2, -math.log(3) + 1), 0),
    ],
)
def test_contrastive_divergence_worked_example(gaussian, sample_all, recalled, echoed, monkeypatch):
    monkeypatch.setattr(torch, "rand", lambda shape, **_: torch.full(shape, 0.6))
    monkeypatch.setattr(torch, "randn", lambda shape, **_: torch.tensor([-2.0, 1.0]).expand(shape))
    start = torch.tensor([[math.log(3), -math.log(3)]])
    machine = RBM.starting_from(start.clone(), gaussian)
    error = machine.update(torch.tensor([[1.0, 0.0]] * 2), 0.1, sample_all).item()
    visible, recalled = np.array([1, 0]), np.array(recalled)
    np.testing.assert_allclose(
        (machine.weight - start)[0], 0.1 * (visible - echoed * recalled), atol=1e-6
    )
    np.testing.assert_allclose(machine.visible_bias, 0.1 * (visible - recalled), atol=1e-6)
    np.testing.assert_allclose(machine.hidden_bias, [0.1 * (1 - echoed)], atol=1e-6)
    assert error == pytest.approx(2 * ((visible - recalled) ** 2).sum())


def exact_log_likelihood(machine, data):
    hiddens = torch.tensor(list(itertools.product((0.0, 1.0), repeat=len(machine.weight))))
    fields = hiddens @ machine.weight + machine.visible_bias
    summed_out = fields.square() / 2 if machine.gaussian else torch.nn.functional.softplus(fields)
    log_partition = torch.logsumexp(summed_out.sum(1) + hiddens @ machine.hidden_bias, 0)
    joint = data @ fields.T + hiddens @ machine.hidden_bias
    own = -data.square().sum(1) / 2 if machine.gaussian else 0
    return (torch.logsumexp(joint, 1) + own - log_partition).mean().item()


@pytest.mark.parametrize("gaussian", [False, True])
@pytest.mark.parametrize("sample_all", [False, True])
def test_training_raises_the_exact_likelihood(gaussian, sample_all):
    with Run(0).seeded():
        patterns = torch.tensor([[1.0, 1, 1, 0, 0, 0], [0, 0, 0, 1, 1, 1]])[torch.arange(400) % 2]
        data = 4 * patterns - 2 + torch.randn(400, 6) if gaussian else patterns
        machine = rbm.RBM.starting_from(0.3 * torch.randn(3, 6), gaussian)
        likelihoods, errors = [exact_log_likelihood(machine, data)], []
        for _ in range(3):
            errors.append(machine.run_pass(data.split(10), 0.03 if gaussian else 0.2, sample_all))
            likelihoods.append(exact_log_likelihood(machine, data))
    assert likelihoods == sorted(likelihoods)
    assert likelihoods[-1] > likelihoods[0] + 1.5
    assert errors[-1] < errors[0]


def accuracy(classifier, integer=True):
    features, labels = (np.concatenate(part) for part in blobs(1, 10))
    stride = classifier.network.stride
    guesses = classifier.log_likelihoods(features, integer).argmax(axis=1)
    return (guesses == labels[stride // 2 :: stride]).mean()


@pytest.mark.parametrize(
    ("method", "stages"),
    [
        ("none", []),
        ("discriminative", ["growth"] * 3),
        ("rbm", ["rbm"] * 6),
        ("rbm+discriminative", ["rbm"] * 6 + ["growth"] * 3),
    ],
)
def test_each_method_learns_from_plain_arrays(method, stages):
    settings = SMALL | {"pretrain.method": method, "rbm.passes": 2, "finetune.batch_size": 16}
    classifier = train_network(*blobs(0), settings=settings)
    assert [point.stage for point in classifier.history] == stages + ["fine-tuning"] * 4
    assert accuracy(classifier) > 0.9


def test_an_update_after_every_frame():
    settings = SMALL | {"finetune.batch_size": 1, "finetune.passes": 1}
    assert accuracy(train_network(*blobs(0, 5), settings=settings)) > 0.85


def test_rbms_pretrain_time_delay_layers_and_survive_batch_normalisation():
    settings = {"network.activation": "sigmoid", "pretrain.method": "rbm", "network.layers": 2}
    settings |= {
        "finetune.passes": 20,
        "finetune.batch_size": 192,
        "finetune.objective": "cross_entropy",
    }
    classifier = train_network(*blobs(0), recipe="default", settings=settings)
    assert accuracy(classifier) > 0.9
    layer, sample = (
        classifier.twin.hidden[1].eval(),
        torch.rand(50, 3 * classifier.network.widths[1]),
    )
    layer.set_bias(bias := torch.randn(len(layer.weight)), sample)
    net = layer(sample[None], layer.weight, None)[0]
    np.testing.assert_allclose(net.detach(), (sample @ layer.weight.T + bias).detach(), atol=1e-3)


def test_rbms_see_unlabelled_frames_and_nothing_else_does(monkeypatch):
    seen = {"rbm": 0, "labelled": 0}
    update, forward = RBM.update, FloatNetwork.forward

    def count(kind, function):
        def counted(self, batch, *rest):
            seen[kind] += len(batch)
            return function(self, batch, *rest)

        return counted

    monkeypatch.setattr(RBM, "update", count("rbm", update))
    monkeypatch.setattr(FloatNetwork, "forward", count("labelled", forward))
    settings = SMALL | {"pretrain.method": "rbm", "rbm.passes": 1}
    train_network(*blobs(0, 2), unlabelled=blobs(2, 5)[0], settings=settings)
    assert seen == {"rbm": 3 * 7 * 108, "labelled": 4 * 2 * 108}


def test_fine_tuning_stops_when_the_hidden_weights_stop_moving():
    def passes(threshold):
        settings = SMALL | {"finetune.passes": 30, "finetune.until_movement": threshold}
        history = train_network(*blobs(0, 10), settings=settings).history
        return sum(point.stage == "fine-tuning" for point in history)

    assert 2 == passes(0.9) < passes(0.005) < passes(0) == 30


@pytest.mark.parametrize(
    ("recipe", "settings", "message"),
    [
        ("default", {"pretrain.method": "rbm"}, "RBM cannot pretrain clip units"),
        ("default", {"network.init": "curvature"}, "piecewise linear"),
        ("default", {"network.width": 4000}, "could overflow"),
        ("default", {"pretrain.batch_size": 1}, "runs of 96 steps"),
        ("classic", {"finetune.batch_size": 1, "network.batch_norm": True}, "too few to normalise"),
        ("classic", {"pretrain.method": "dbn"}, "one of discriminative, none, rbm"),
        ("classic", {"finetune.learning_rate": math.nan}, "cannot be nan"),
    ],
)
def test_impossible_settings_are_refused_with_the_reason(recipe, settings, message):
    with pytest.raises(SenoneError, match=message):
        load_recipe(recipe, settings)


def test_arrays_that_do_not_match_are_refused():
    features, labels = blobs(0, 2)
    for arguments, message in (
        ((features, labels[:1]), "as many label vectors"),
        ((features, [own[1:] for own in labels]), "one integer for each frame"),
        ((features, [own - 1 for own in labels]), "label outside"),
        (([features[0], features[1] * np.nan], labels), "utterance 1.*finite"),
    ):
        with pytest.raises(SenoneError, match=message):
            train_network(*arguments)
    with pytest.raises(SenoneError, match="Only RBM pretraining"):
        train_network(features, labels, unlabelled=features)
