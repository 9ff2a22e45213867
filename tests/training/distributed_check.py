"""Run by test_distributed.py in two processes. Each writes what it saw to the given folder."""

import copy
import hashlib
import json
import sys
from collections import Counter
from pathlib import Path
from unittest.mock import patch

import numpy as np
import torch
from torch.nn.utils import parameters_to_vector

import senone
from senone.corpus import validation
from senone.model.file import serialize
from senone.training import prepare
from senone.training.data import augment, loader
from senone.training.data.batches import Example
from senone.training.distributed import ALONE, Workers, joined
from senone.training.gmm import flatstart
from senone.training.nnet import loop
from senone.training.nnet.multitask import TwoTasks
from senone.training.nnet.network import FloatNetwork
from senone.training.nnet.rbm import RBM
from senone.training.recipe import load_recipe
from senone.training.supervision.acoustic_model import AcousticModel

SAMPLE = Path(senone.__file__).parent / "sample"
SMALL = {"finetune.passes": 3, "network.layers": 2, "network.width": 32}
RUNS = {
    "heads": ("default", {"multitask.method": "heads", "multitask.private_layers": 1}),
    "rbm": ("classic", {"pretrain.method": "rbm", "rbm.passes": 1, "finetune.batch_size": 512}),
}


def compared(start, together, alone):
    return {
        "moved": float((alone - start).abs().max()),
        "apart": float((alone - together).abs().max()),
    }


def network_updates(group):
    """Each pass is one batch. In the last, one process has nothing to learn from."""
    rng = np.random.default_rng(0)
    torch.manual_seed(0)
    recipe = load_recipe("classic", SMALL | {"network.stride": 1}).sized(1)
    start = FloatNetwork(recipe.network, torch.zeros(4), torch.ones(4), 5)
    start.grow(torch.randn(1, 50, 4), torch.ones(1, 50, dtype=bool))
    examples = [Example(rng.integers(4, size=(8, 4)), rng.integers(5, size=8)) for _ in range(7)]
    results = []
    for own in (group, ALONE):
        network = copy.deepcopy(start)
        trainer = loop.Trainer(network, loop.cross_entropy(np.zeros(5)), recipe.finetune, rng, own)
        with patch.object(loader, "fastest_dtype", lambda _: torch.float32):
            for count in (7, 4, 1):
                trainer.run_pass(loader.ExampleSet.of(examples[:count]))
        results.append(network)
    return compared(*(parameters_to_vector(n.parameters()).detach() for n in (start, *results)))


def idle_movements(group):
    """Of each task's output layer, in a pass where the human task has no data."""
    rng = np.random.default_rng(0)
    recipe = load_recipe("default", SMALL | {"finetune.objective": "cross_entropy"}).sized(1)
    network = FloatNetwork(recipe.network, torch.zeros(4), torch.ones(4), 5)
    network.grow(torch.randn(1, 50, 4), torch.ones(1, 50, dtype=bool))
    learner = TwoTasks(network, recipe.multitask)
    trainer = loop.Trainer(learner, loop.cross_entropy(np.zeros(5)), recipe.finetune, rng, group)
    data = loader.ExampleSet.of(
        [Example(rng.integers(4, size=(99, 4)), rng.integers(5, size=99))] * 3
    )
    trainer.run_pass(data, machine=data)
    heads = network.output.weight, learner.private[-1].weight
    before = [head.clone() for head in heads]
    trainer.run_pass(data._replace(utterances=0), machine=data)
    return [not torch.equal(*pair) for pair in zip(heads, before, strict=True)]


def rbm_updates(group):
    torch.manual_seed(0)
    start, data = torch.randn(3, 6), torch.rand(21, 6)
    machines = [RBM.starting_from(start.clone(), False, own) for own in (group, ALONE)]
    with patch.object(RBM, "_draw", lambda _, chances: chances):
        machines[0].run_pass(data[group.rank :: 2].split(5), 0.1, False)
        machines[1].run_pass(data.split(10), 0.1, False)
    return compared(start, *(machine.weight for machine in machines))


def whole_run(folder, recipe, settings):
    calls = Counter()

    def counted(name, owner, attribute):
        function = getattr(owner, attribute)
        return patch.object(owner, attribute, lambda *a: calls.update([name]) or function(*a))

    with (
        counted("read", validation, "read_frames"),
        counted("read", prepare, "read_frames"),
        counted("gmm", flatstart._Aligner, "__call__"),
        counted("fit", AcousticModel, "scores"),
        counted("examples", augment.Augmenter, "__call__"),
    ):
        lenient = {"filter.utterance": 0, "filter.word": 0, "multitask.rounds": 1}
        model = senone.train(
            folder / "transcribed",
            untranscribed=folder / "more",
            recipe=recipe,
            settings=SMALL | lenient | settings,
        )
    weights = b"".join(own.tobytes() for own in serialize(model)[1].values())
    files = len(list(folder.rglob("*.wav")))
    return {"calls": calls, "files": files, "model": hashlib.sha256(weights).hexdigest()}


with joined() as (both, _):
    report = {"network": network_updates(both), "rbm": rbm_updates(both)}
    report |= {f"{name} run": whole_run(Path(sys.argv[1]), *own) for name, own in RUNS.items()}
    report["idle"] = idle_movements(both)
    for name, options in {
        "seed": {"seed": both.rank},
        "inputs": {"language": ("en", "es")[both.rank]},
    }.items():
        try:
            senone.train(SAMPLE / "test.jsonl", **options)
        except senone.SenoneError as error:
            report[name] = str(error)
    with patch("senone.training.distributed._MOST_BYTES", 100):
        arrays = Workers(both).map(np.zeros, [n * n % 31 for n in range(41)])
    report["lengths"] = [len(own) for own in arrays]
    (Path(sys.argv[1]) / f"{both.rank}.json").write_text(json.dumps(report))
