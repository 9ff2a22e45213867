"""What training does differently on a GPU. Most of these run without one."""

import multiprocessing
import sys

import numpy as np
import pytest
import torch
from helpers.environment import QUICK, SAMPLE

import senone
from senone.training import distributed
from senone.training.data import loader
from senone.training.data.batches import GAP, UNSURE, Example, row_batches
from senone.training.nnet import finetuning, loop
from senone.training.nnet.lfmmi.loss import MutualInformation
from senone.training.nnet.network import FloatNetwork
from senone.training.recipe import load_recipe

SENONES = 12
UNITS = np.c_[np.arange(9) % 4, np.arange(9) % 8 + 4]
SMALL = {"network.layers": 2, "network.width": 16, "network.stride": 3}
needs_gpu = pytest.mark.skipif(not torch.cuda.is_available(), reason="needs a CUDA GPU")


def utterances(rng, count):
    for _ in range(count):
        states = rng.integers(len(UNITS), size=rng.integers(1, 40))
        lengths = rng.integers(1, 5, len(states))
        units = states.repeat(lengths)
        labels = UNITS[units, 1]
        labels[lengths.cumsum() - lengths] = UNITS[states, 0]
        doubtful = (rng.random(len(states)) < 0.05).repeat(lengths)
        labels[doubtful], units[doubtful] = UNSURE, GAP
        yield Example(rng.integers(64, size=(len(units), 6), dtype=np.uint8), labels, units)


def mmi(rng, gpu):
    sequences = [rng.integers(len(UNITS) - 1, size=12) for _ in range(3)]
    return MutualInformation(
        UNITS, sequences, np.log(rng.dirichlet([5] * SENONES)), 3, 0.7, 0.25, gpu=gpu, silence=[0]
    )


@pytest.mark.parametrize("device", ["cpu", pytest.param("cuda", marks=needs_gpu)])
@pytest.mark.parametrize("seed", range(3))
def test_both_forms_of_mmi_agree(seed, device):
    rng = np.random.default_rng(seed)
    batch = next(row_batches(utterances(rng, 60), 20 * 96, 1, rng))
    scores = torch.tensor(rng.normal(0, 8, (20, 96, SENONES)), dtype=torch.float32)
    results = []
    for gpu in (None, torch.device(device)):
        own = scores.to(gpu or "cpu").requires_grad_()
        value = mmi(np.random.default_rng(seed), gpu)(own, batch)
        results.append((value.item(), torch.autograd.grad(value, own)[0].cpu()))
    assert results[1][0] == pytest.approx(results[0][0], rel=1e-4)
    np.testing.assert_allclose(results[1][1], results[0][1], atol=1e-4)


@needs_gpu
def test_a_recorded_loss_serves_for_other_batches_of_any_size():
    rng = np.random.default_rng(0)
    on_cpu, on_gpu = (mmi(np.random.default_rng(0), gpu) for gpu in (None, torch.device("cuda")))
    for rows in (8, 8, 3, 12):
        batch = next(row_batches(utterances(rng, 60), rows * 96, 1, rng))
        scores = torch.tensor(rng.normal(0, 8, (rows, 96, SENONES)), dtype=torch.float32)
        scores.requires_grad_()
        values = on_cpu(scores, batch), on_gpu(scores.cuda(), batch)
        assert values[1].item() == pytest.approx(values[0].item(), rel=1e-4)
        np.testing.assert_allclose(*(torch.autograd.grad(v, scores)[0] for v in values), atol=1e-4)


@pytest.mark.parametrize("objective", ["mmi", "cross_entropy"])
def test_a_batch_stays_on_its_device_and_never_waits_for_it(objective):
    """A meta tensor has no values, so reading one fails, as does mixing it with the CPU's."""
    rng, meta = np.random.default_rng(0), torch.device("meta")
    recipe = load_recipe("default", SMALL | {"finetune.objective": objective}).sized(1)
    network = FloatNetwork(recipe.network, torch.zeros(6), torch.ones(6), SENONES)
    network.grow(torch.zeros(1, 5, 6), torch.ones(1, 5, dtype=bool))
    loss = mmi(rng, meta) if objective == "mmi" else loop.cross_entropy(np.zeros(SENONES))
    trainer = loop.Trainer(network.to(meta), loss, recipe.finetune, rng)
    batch = loader.Batch.of(next(row_batches(utterances(rng, 9), 192, 1, rng)), meta)
    assert trainer.add_gradients((batch,), recipe.quantize).is_meta
    assert all(own.grad.is_meta for own in network.parameters())


@pytest.mark.filterwarnings("ignore:This DataLoader will create")
def test_workers_bring_every_step_once(monkeypatch):
    monkeypatch.setattr(loader, "_worker_count", lambda *_: 3)
    numbers = np.array_split(np.arange(5000), 40)
    data = loader.ExampleSet.of(
        [Example(np.zeros((len(own), 6), np.uint8), own) for own in numbers]
    )
    shape, cpu = load_recipe().network, torch.device("cpu")
    orders = []
    for seed in (0, 0, 1):
        batches = loader.feed(data, shape, 384, cpu, np.random.default_rng(seed))
        labels = np.concatenate([batch.example.labels for batch in batches], axis=None)
        orders.append(labels[labels != GAP].tolist())
        assert sorted(orders[-1]) == list(range(5000))
    assert orders[0] == orders[1] != orders[2]


@pytest.mark.skipif(sys.platform != "linux", reason="only Linux has workers")
def test_a_small_corpus_has_several_workers_unless_a_pool_forbids_children(monkeypatch):
    monkeypatch.setattr(loader, "core_count", lambda: 16)
    steps_in_half_an_hour, gpu = 60_000, torch.device("cuda")
    assert loader._worker_count(gpu, steps_in_half_an_hour) >= 4
    monkeypatch.setattr(multiprocessing.current_process(), "daemon", True)
    assert loader._worker_count(gpu, steps_in_half_an_hour) == 0


def test_the_whole_of_training_with_the_loss_and_loader_of_a_gpu(monkeypatch):
    def as_for_gpu(*arguments, gpu, **options):
        return MutualInformation(*arguments, gpu=gpu or torch.device("cpu"), **options)

    monkeypatch.setattr(finetuning, "MutualInformation", as_for_gpu)
    monkeypatch.setattr(loader, "_worker_count", lambda *_: 1)
    model = senone.train(SAMPLE / "train.jsonl", settings=QUICK | {"finetune.passes": 4})
    assert senone.Recognizer(model).evaluate(SAMPLE / "test.jsonl").wer < 25


@needs_gpu
def test_a_gpu_is_as_accurate_as_the_cpu(monkeypatch, recognizer):
    monkeypatch.setattr(distributed, "best_device", lambda _: torch.device("cpu"))
    on_cpu = senone.Recognizer(senone.train(SAMPLE / "train.jsonl", settings=QUICK))
    errors = [own.evaluate(SAMPLE / "test.jsonl").wer for own in (recognizer, on_cpu)]
    assert errors[0] < errors[1] + 5
