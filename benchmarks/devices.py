"""Memory and instruction counts of an exported recogniser, under emulation, on one coffee order."""

import argparse
import sys
import tempfile
from pathlib import Path

import numpy as np
from common import header, read_samples, row

import senone
from senone.corpus import read_corpus
from senone.features import FeatureStream
from senone.network import NetworkStream, pack

sys.path.append(str(Path(__file__).parent.parent / "tests"))
from helpers.emulator import CORES, Board

STEPS = 6  # On which layers are counted.


def layer_counts(board, network, sources):
    """Instructions for a step of each layer: ours, every multiply, and those of non-zero inputs."""
    counts = np.zeros((len(network.layers), 3))
    for index, (layer, source) in enumerate(zip(network.layers, sources, strict=True)):
        units, size = layer.weights.shape
        weights = (
            np.pad(layer.weights, ((0, -units % 4), (0, 0))).reshape(-1, 4, size).swapaxes(1, 2)
        )
        for step in np.linspace(0, len(source) - len(layer.taps), STEPS).astype(int):
            inputs = source[step : step + len(layer.taps)]
            rival = weights, inputs, np.zeros(units + 4, np.int32), 4 * len(weights) << 16 | size
            counts[index, 0] += board.count("our_layer", index, inputs)
            counts[index, 1] += board.count("multiply_all", *rival)
            counts[index, 2] += board.count("multiply_nonzero", *rival)
    return counts / STEPS


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path, help="the folder of corpora")
    parser.add_argument("model", nargs="?", default="english-tiny")
    options = parser.parse_args()
    model, grammar = senone.load(options.model), options.data / "coffee" / "coffee.yaml"
    recognizer = senone.Recognizer(model, grammar=grammar)
    samples = read_samples(read_corpus(options.data / "coffee" / "dev.jsonl")[0].clip)
    words = recognizer.transcribe(samples).words
    # Only the speech: silence takes less work.
    samples = samples[
        round(16000 * max(words[0].start - 0.2, 0)) : round(16000 * (words[-1].end + 0.2))
    ]
    (stream := NetworkStream(pack(model.network))).push(
        FeatureStream(model.front_end).push(samples)
    )
    header(
        *("core", "flash KB", "RAM KB", "million instructions a second"),
        *(
            "hidden layers: against all multiplies",
            "skipping zeros",
            "whole network",
            "skipping zeros",
        ),
    )
    with tempfile.TemporaryDirectory() as folder:
        senone.export(model, folder, grammar=grammar)
        for core in CORES:
            board = Board(folder, core)
            assert board.recognize(samples) == recognizer.transcribe(samples).text
            ram = board.state_size + board.stack_used()
            rate = board.count("recognize", samples, len(samples)) / (len(samples) / 16000)
            counts = layer_counts(board, model.network, stream.layer_inputs())
            totals = counts[1:-1].sum(axis=0), counts.sum(axis=0)
            ratios = (f"{rival / ours:.1f}x" for ours, *rivals in totals for rival in rivals)
            row(
                core, f"{board.flash / 1024:.0f}", f"{ram / 1024:.1f}", f"{rate / 1e6:.1f}", *ratios
            )


if __name__ == "__main__":
    main()
