"""Reruns the studies of the published methods on AN4, and draws their plots.

Each result is kept in OUTPUT/results.jsonl as it comes, so a stopped run resumes. Delete that
file to start again.
"""

import argparse
import dataclasses
import json
from functools import cache, partial
from pathlib import Path

import numpy as np
import plots
import torch
from common import aligned, corpus
from msgspec.structs import replace

import senone
from senone.base.device import fastest_dtype
from senone.training.gmm.mfcc import Cepstra
from senone.training.nnet.quantize import quantize
from senone.training.nnet.rbm import RBM
from senone.training.recipe import load_recipe
from senone.training.run import Run

SEEDS = (0, 1, 2)
# The sizes of the paper's experiment.
FRAMES, FEATURES, WINDOW, HIDDEN, BATCH, PASSES = 70_000, 49, 11, 2048, 100, 10
DEVIATIONS = (0.01, 0.03, 0.06, 0.1, 0.2)
RATES = (3e-6, 1e-6, 1e-5)  # Of the gradient summed over a batch.
DEPTHS = (1, 3, 5, 7)
SCHEMES = {
    "after": (*(("pow2", k) for k in range(1, 8)), ("linear", 8), ("float", 8)),
    "during": (("pow2", 1), ("pow2", 3), ("pow2", 5), ("linear", 8)),
}


class Studies:
    def __init__(self, alignments, train, test, record):
        self.recordings = [recording for recording, _ in alignments]
        self.train, self.test, self.record = train, test, record
        self.classic = cache(self._classic)

    def _classic(self, seed, *settings):
        recipe = load_recipe("classic", {"tree.senones": 422} | dict(settings))
        return self.train(recipe, seed)

    def wer(self, model):
        return senone.Recognizer(model).evaluate(self.test).wer

    def initialisation(self, seed):
        recordings = self.recordings
        cepstra = Cepstra(recordings, coefficients=17)
        frames = np.concatenate([cepstra(recording)[:, :FEATURES] for recording in recordings])
        frames = (frames - frames.mean(axis=0)) / frames.std(axis=0)
        starts = np.random.default_rng(seed).choice(len(frames) - WINDOW, FRAMES, replace=False)
        visible = torch.tensor(frames[starts[:, None] + np.arange(WINDOW)]).flatten(1)
        batches = visible.to(fastest_dtype(visible.device)).split(BATCH)

        def curve(rate, deviation):
            with Run(seed).seeded():
                machine = RBM.starting_from(
                    deviation * torch.randn(HIDDEN, FEATURES * WINDOW), True
                )
                errors = [
                    float(machine.update(b, rate * BATCH, True))
                    for _ in range(PASSES)
                    for b in batches
                ]
            # The first batch, then ten means to a pass: the error falls steeply at the very start.
            points = np.r_[errors[0], np.reshape(errors, (10 * PASSES, -1)).mean(axis=1)]
            return {"curve": (points / BATCH).round(1).tolist()}

        for rate in RATES:
            for deviation in DEVIATIONS:
                job = partial(curve, rate, deviation)
                self.record(job, study="initialisation", seed=seed, rate=rate, deviation=deviation)

    def start(self, seed):
        """The WER that follows RBMs whose net inputs start as the paper's do for each s."""

        def run(deviation):
            init = "curvature" if deviation == 0.06 else deviation * (FEATURES * WINDOW) ** 0.5
            trained = self._classic(seed, ("pretrain.method", "rbm"), ("network.init", init))
            return {"wer": self.wer(trained.model)}

        for deviation in DEVIATIONS:
            self.record(partial(run, deviation), study="start", seed=seed, deviation=deviation)

    def depth(self, seed):
        def run(layers, method):
            passes = equal_compute_passes(self.classic(seed).model.network, layers, method)
            settings = {"network.layers": layers, "pretrain.method": method}
            settings |= {"rbm.passes": 1, "finetune.passes": passes}
            return {"wer": self.wer(self._classic(seed, *settings.items()).model), "passes": passes}

        for layers in DEPTHS:
            for method in ("none", "rbm", "discriminative"):
                job = partial(run, layers, method)
                self.record(job, study="depth", seed=seed, layers=layers, method=method)

    def rounding(self, seed):
        def run(scheme, k, when):
            changes = {"activations": scheme, "k": k, "rounding": when}
            during = [(f"quantize.{key}", value) for key, value in changes.items()]
            model, state, *_ = (
                self._classic(seed, *during) if when == "during" else self.classic(seed)
            )
            twin = state.network
            settings = replace(load_recipe("classic").quantize, **changes)
            model = dataclasses.replace(model, network=quantize(twin, settings))
            frames = np.concatenate(
                [recording.read_frames() for recording in self.recordings[::30]]
            )
            inputs = torch.tensor(model.front_end.normalizer().push(frames)[None]).float()
            with torch.no_grad():
                _, hidden = twin.eval()(inputs, torch.ones(inputs.shape[:2], dtype=bool), settings)
            return {
                "wer": self.wer(model),
                "zeros": 100 * float((torch.cat(hidden) == 0).float().mean()),
            }

        for when, schemes in SCHEMES.items():
            for scheme, k in schemes:
                job = partial(run, scheme, k, when)
                self.record(job, study="rounding", seed=seed, scheme=scheme, k=k, when=when)


def equal_compute_passes(classic, layers, method):
    """The fine-tuning passes that bring a method's multiply-adds to those of growth plus four."""
    first, hidden, output = (classic.layers[index].weights.size for index in (0, 1, -1))

    def one_pass(depth):  # Forward, backward, and the weights' gradient.
        return 3 * (first + (depth - 1) * hidden + output)

    growth = sum(one_pass(depth) for depth in range(1, layers + 1))
    # An RBM multiplies five times, after a forward pass through the layers below it.
    stack = [first] + [hidden] * (layers - 1)
    rbms = sum(5 * size + sum(stack[:index]) for index, size in enumerate(stack))
    spent = {"discriminative": growth, "rbm": rbms, "none": 0}[method]
    return round(4 + (growth - spent) / one_pass(layers))


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path, help="the folder of corpora")
    parser.add_argument("output", type=Path, help="the folder for results and plots")
    parser.add_argument("--studies", nargs="+", choices=plots.STUDIES, default=list(plots.STUDIES))
    options = parser.parse_args()
    options.output.mkdir(parents=True, exist_ok=True)
    log = options.output / "results.jsonl"
    log.touch()

    def results():
        return [json.loads(line) for line in log.read_text().splitlines()]

    def record(job, **case):
        if not any(case.items() <= result.items() for result in results()):
            line = json.dumps(case | job())
            with log.open("a") as file:
                print(line, file=file)

    inputs, test = corpus(options.data, "an4")
    with aligned(inputs) as (_, alignments, train):
        studies = Studies(alignments, train, test, record)
        for name in options.studies:
            for seed in SEEDS:
                getattr(studies, name)(seed)
            plots.draw(name, [r for r in results() if r["study"] == name], options.output)


if __name__ == "__main__":
    main()
