"""Trains on a corpus and prints errors, cost and size, a row for each seed.

Times include reading the audio, aligning and tuning. Peak memory is the whole process's.
"""

import argparse
import logging
import resource
import tempfile
import time
from pathlib import Path

import numpy as np
import torch
from common import CORPORA, aligned, corpus, header, read_samples, row

import senone
from senone.corpus import read_corpus
from senone.corpus.validation import read_frames
from senone.decoding.graph_cache import graph_of
from senone.network import stack_frames
from senone.training.data.dataset import Recording
from senone.training.distributed import Workers
from senone.training.recipe import load_recipe
from senone.training.tuning import Evaluation


def float_wer_and_zeros(trained, test, rounding):
    """The WER with nothing rounded, and the share of rounded hidden activations that are zero."""
    model, network = trained.model, trained.model.network
    rate = model.front_end.sample_rate
    recordings = [
        Recording(u.name, u.speaker, u.text.split(), [], read_frames(u.clip, rate))
        for u in read_corpus(test)
    ]
    twin = trained.state.network
    evaluation = Evaluation(recordings, model, graph_of(model), Workers(), twin)
    zeros = units = 0
    for recording in recordings:
        features = model.front_end.normalizer().push(recording.frames)
        inputs = torch.tensor(stack_frames(features, network.stride)[None]).float()
        with torch.no_grad():
            _, hidden = twin(inputs, torch.ones(inputs.shape[:2], dtype=bool), rounding)
        zeros += sum(int((layer == 0).sum()) for layer in hidden)
        units += sum(layer.numel() for layer in hidden)
    return evaluation.score(model.decoding).wer, zeros / units


def words_from_non_speech(recognizer, data):
    """In 30 s each of digital silence and of steady noises that training never mixed in."""
    rate = recognizer.model.front_end.sample_rate
    sounds = [np.zeros(30 * rate)]
    for path in sorted((data / "noise").iterdir()):
        if any(name in path.name for name in ("white", "pink", "running_tap")):
            noise = read_samples(read_corpus(path)[0].clip, rate)[: 30 * rate] / 32768
            sounds += [noise, noise / 30]
    return sum(len(recognizer.transcribe(sound).words) for sound in sounds)


def subset(utterances, hours):
    """Utterances at random, so every speaker is kept."""
    order = np.random.default_rng(0).permutation(len(utterances))
    seconds = np.cumsum([utterances[index].clip.measure()[1] for index in order])
    return [utterances[index] for index in sorted(order[seconds <= hours * 3600])]


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path, help="the folder of corpora")
    parser.add_argument("corpus", choices=CORPORA)
    parser.add_argument("--seeds", type=int, nargs="+", default=[0])
    parser.add_argument("--hours", type=float, help="train on only this much")
    parser.add_argument("--recipe", default="default")
    parser.add_argument("--set", action="append", default=[], metavar="KEY=VALUE")
    parser.add_argument("--keep", type=Path, help="where to save the last model")
    options = parser.parse_args()
    logging.basicConfig(level=logging.INFO, format="%(message)s")
    recipe = load_recipe(options.recipe, dict(item.split("=") for item in options.set))
    header(
        *("seed", "hours", "WER", "float WER", "zeros", "words in noise"),
        *("CPU s", "wall s", "peak MB", "network bytes", "file bytes"),
    )
    for seed in options.seeds:
        wall, cpu = time.perf_counter(), time.process_time()
        inputs, test = corpus(options.data, options.corpus)
        if options.hours:
            inputs = inputs._replace(transcribed=subset(inputs.transcribed, options.hours))
        with aligned(inputs, seed) as (_, _, train):
            trained = train(recipe)
        wall, cpu = time.perf_counter() - wall, time.process_time() - cpu
        peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1000
        with tempfile.TemporaryDirectory() as folder:
            senone.save(trained.model, path := options.keep or Path(folder) / "model.senone")
            size, recognizer = path.stat().st_size, senone.Recognizer(path)
        float_wer, zeros = float_wer_and_zeros(trained, test, recipe.quantize)
        network_bytes = sum(
            array.nbytes
            for layer in trained.model.network.layers
            for array in (layer.weights, layer.thresholds, layer.scales, layer.biases)
        )
        row(
            *(seed, f"{trained.model.provenance.seconds / 3600:.2f}"),
            *(f"{recognizer.evaluate(test).wer:.2f}", f"{float_wer:.2f}", f"{zeros:.0%}"),
            words_from_non_speech(recognizer, options.data),
            *(round(cpu), round(wall), round(peak), f"{network_bytes:,}", f"{size:,}"),
        )


if __name__ == "__main__":
    main()
