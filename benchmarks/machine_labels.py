"""What untranscribed audio adds to a small corpus: 1.3 hours of LibriSpeech, and 4 without text.

`small` and `self-taught` use the default recipe. `table` compares the ways of using machine labels,
on a smaller network with fewer passes; its teacher is the model that `small` saved, and it adds a
row for each manifest named by --labels. Each row is scored on `extra`, by which the defaults were
chosen, and on `dev`.
"""

import argparse
import logging
import time
from dataclasses import replace
from pathlib import Path

import numpy as np
from common import aligned, corpus, header, row

import senone
from senone.corpus import MachineLabel, read_corpus
from senone.corpus.validation import read_frames
from senone.decoding import graph_cache
from senone.search.confidence import chances
from senone.training.assembly import shared_parts
from senone.training.data.dataset import Recording
from senone.training.data.split import Split
from senone.training.distributed import Workers
from senone.training.nnet.quantize import quantize
from senone.training.pipeline import finish, train_candidate
from senone.training.pseudo_labels import pseudo_label
from senone.training.recipe import load_recipe
from senone.training.run import Run
from senone.training.transfer import FROM_NOTHING
from senone.training.tuning import Evaluation

BRIEF = {"network.width": 192, "finetune.passes": 6, "finetune.batch_size": 1536, "held_out": 0}
NO_FILTER = {"filter.utterance": 0, "filter.word": 0}
WAYS = {
    "pooled into one task": {"multitask.method": "pooled"},
    "shared": {"multitask.method": "heads", "multitask.private_layers": 0},
    "partly shared": {"multitask.method": "heads", "multitask.private_layers": 1},
}


def area_under_roc(scores, right):
    _, groups, counts = np.unique(scores, return_inverse=True, return_counts=True)
    ranks = (counts.cumsum() - (counts - 1) / 2)[groups]
    return (ranks[right].mean() - (right.sum() + 1) / 2) / (~right).sum()


def calibration_error(scores, right):
    """The expected gap between confidence and accuracy, in ten equal bins."""
    return np.abs(np.bincount(np.minimum(scores * 10, 9).astype(int), scores - right)).sum() / len(
        right
    )


class Tests:
    def __init__(self, folder):
        def recordings(name, step):
            utterances = read_corpus(folder / f"{name}.jsonl")[::step]
            return [
                Recording("", None, u.text.split(), [], read_frames(u.clip, 16000))
                for u in utterances
            ]

        self.sets = recordings("extra", 3), recordings("dev", 1)
        self.started = time.process_time()

    def report(self, name, model, graph=None, confidence=False):
        seconds = time.process_time() - self.started
        graph = graph or graph_cache.graph_of(model)
        cells = []
        for recordings in self.sets:
            evaluation = Evaluation(recordings, model, graph, Workers())
            cells.append(f"{evaluation.score(model.decoding).wer:.2f}")
        row(name, f"{model.provenance.machine_seconds / 3600:.2f}", *cells, round(seconds))
        if confidence:
            evidence, right = evaluation.evidence(model.decoding)
            sure = chances(evidence, model.decoding.confidence)
            area, error = area_under_roc(sure, right), calibration_error(sure, right)
            print(f"Confidence on dev: area under ROC {area:.3f}, calibration error {error:.3f}")
        self.started = time.process_time()


def student(name, data, alignments, teacher, settings, tests):
    recipe = load_recipe("default", BRIEF | {"multitask.rounds": 1} | settings)
    with Run().seeded() as run:
        split = Split(alignments)
        parts = shared_parts(data, split, FROM_NOTHING, run.group)
        labels = pseudo_label(data, teacher, None, recipe, run.workers)
        _, model, graph, _, (state, *_) = finish(
            train_candidate(1, data, parts, split, labels, FROM_NOTHING, recipe, run)
        )
    if recipe.multitask.method == "pooled":
        tests.report(name, model, graph)
    else:
        for output in ("merge", "discard"):
            network = quantize(state.learner.folded(output), recipe.quantize)
            tests.report(f"{name}, {output}", replace(model, network=network), graph)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path, help="the folder of corpora")
    parser.add_argument("job", choices=["small", "self-taught", "table"])
    parser.add_argument("folder", type=Path, help="where models are kept")
    parser.add_argument("--labels", type=Path, nargs="*", default=[], help="from `senone label`")
    options = parser.parse_args()
    logging.basicConfig(level=logging.INFO, format="%(message)s")
    folder = options.data / "librispeech"
    everything, _ = corpus(options.data, "librispeech")
    small = everything._replace(transcribed=read_corpus(folder / "train-small.jsonl"))
    both = small._replace(untranscribed=read_corpus(folder / "train-rest-untranscribed.jsonl"))
    tests = Tests(folder)
    header("training", "machine hours kept", "WER on extra", "WER on dev", "CPU s")
    if options.job != "table":
        with aligned(small if options.job == "small" else both) as (_, _, train):
            model = train(load_recipe()).model
        senone.save(model, options.folder / f"{options.job}.senone")
        tests.report(options.job, model, confidence=True)
        return
    teacher = senone.load(options.folder / "small.senone")
    with aligned(both) as (data, alignments, _):
        for name, settings in WAYS.items():
            student(name, data, alignments, teacher, settings, tests)
        for name in list(WAYS)[:2]:
            student(f"{name}, no filter", data, alignments, teacher, WAYS[name] | NO_FILTER, tests)
    # The true transcripts go the same way as a teacher's, so that only the words differ.
    known = {utterance.clip for utterance in small.transcribed}
    sources = {path.stem: read_corpus(path, by_machine=True) for path in options.labels}
    sources["fully transcribed"] = [
        replace(u, machine=MachineLabel()) for u in everything.transcribed if u.clip not in known
    ]
    for name, labels in sources.items():
        with aligned(small._replace(machine_labelled=labels)) as (data, alignments, _):
            student(name, data, alignments, teacher, WAYS["pooled into one task"], tests)


if __name__ == "__main__":
    main()
