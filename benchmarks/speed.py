"""Times senone beside its peers, on one core. A missing peer's rows are skipped.

Each figure is the least CPU time of several rounds, in which senone and the peer take turns. Kaldi
needs its programs on PATH, and --peers: a folder with its trained models and `kaldi-decode`.
"""

import argparse
import importlib.util
import itertools
import os
import resource
import shutil
import subprocess
import sys
import tempfile
import time
from functools import partial
from pathlib import Path

import numpy as np
import soundfile
from common import CORPORA, header, read_samples, row
from network_peers import PEERS

import senone
from senone.corpus import read_corpus
from senone.features import FeatureStream
from senone.fixedpoint import Levels
from senone.network import INSTRUCTIONS, Layer, Network, NetworkStream, Tap, pack


def cpu_seconds():
    children = resource.getrusage(resource.RUSAGE_CHILDREN)
    return time.process_time() + children.ru_utime + children.ru_stime


def race(jobs, rounds, repeats=1):
    best = [float("inf")] * len(jobs)
    for _ in range(rounds):
        for index, job in enumerate(jobs):
            start = cpu_seconds()
            for _ in range(repeats):
                job()
            best[index] = min(best[index], (cpu_seconds() - start) / repeats)
    return best


def have(name, packages):
    if not (present := all(map(importlib.util.find_spec, packages.split()))):
        row("skipped", f"{name}: install the bench extra", "", "", "")
    return present


def run(*command):
    # These two are set on some machines, and slow Kaldi down.
    environment = {
        k: v for k, v in os.environ.items() if k not in ("OPENBLAS_CORETYPE", "OPENBLAS_L2_SIZE")
    }
    environment["OMP_NUM_THREADS"] = "1"
    return subprocess.run(
        list(map(str, command)), env=environment, check=True, capture_output=True, text=True
    ).stdout


def time_network(name, network, features, batches, peers, work=2000):
    stream = NetworkStream(pack(network))
    for batch in batches:
        size = batch * network.stride
        # New speech on every call: repeating one batch would keep its weights in the cache.
        speech = itertools.cycle(
            features[: len(features) // size * size].reshape(-1, size, network.bands)
        )
        spliced = np.tile(features[:size].reshape(batch, -1), len(network.layers[0].taps))
        names, jobs = zip(
            *((peer, job) for peer in peers for job in PEERS[peer][0](network, spliced)),
            strict=True,
        )
        ours, *theirs = race(
            [lambda speech=speech: stream.push(next(speech)), *jobs], 6, max(work // batch, 2)
        )
        best, peer = min(zip(theirs, names, strict=True))
        row(
            f"{name}, batch {batch}",
            peer,
            f"{1e6 * ours:.1f} µs",
            f"{1e6 * best:.1f} µs",
            f"{best / ours:.1f}x",
        )


def published_shape(zeros):
    """Random weights, with thresholds set so that this share of the activations is zero."""
    rng, layers, widths = np.random.default_rng(0), [], (572, 2048, 2048, 2048, 19508)
    features = inputs = rng.integers(0, 64, (256, widths[0])).astype(np.uint8)
    for index, units in enumerate(widths[1:]):
        weights, ones = (
            rng.integers(-127, 128, (units, widths[index]), np.int8),
            np.ones(units, np.float32),
        )
        sums = inputs.astype(np.float32) @ weights.T.astype(np.float32)
        bounds = np.quantile(sums, np.linspace(zeros, 0.99, 5 if index < 3 else 1), axis=0).astype(
            np.int32
        )
        layers.append(Layer((Tap(index, 0),), weights, bounds, ones, ones))
        inputs = 1 << (sums[:, None] >= bounds).sum(axis=1) >> 1
    return Network(widths[0], 1, "clip", Levels("pow2", 4), tuple(layers)), features


class Speech:
    """A corpus as 16-bit WAV files."""

    def __init__(self, utterances, folder):
        folder.mkdir()
        self.folder, self.utterances = folder, utterances
        self.audio = [read_samples(utterance.clip) for utterance in utterances]
        self.paths = [folder / f"{index:05}.wav" for index in range(len(utterances))]
        for path, samples in zip(self.paths, self.audio, strict=True):
            soundfile.write(path, samples, 16000)

    def cell(self, seconds, heard):
        if self.utterances[0].text is None:
            return f"{seconds:.2f} s"
        pairs = zip((utterance.text for utterance in self.utterances), heard, strict=True)
        return f"{seconds:.2f} s, WER {senone.score(pairs).wer:.1f}%"

    def kaldi(self, peers, model, beam, count=None):
        """It is given the speakers' names, which senone is not."""
        keyed = [
            (path, own.speaker or path.stem)
            for path, own in zip(self.paths, self.utterances, strict=True)
        ][:count]
        (self.folder / "wav.scp").write_text("".join(f"{path.stem} {path}\n" for path, _ in keyed))
        (self.folder / "utt2spk").write_text("".join(f"{path.stem} {who}\n" for path, who in keyed))
        lines = run(
            peers / "kaldi-decode",
            peers / model,
            self.folder / "wav.scp",
            self.folder / "utt2spk",
            beam,
        )
        return [line.partition(" ")[2] for line in lines.splitlines()]


def compare(job, peer, speech, ours, theirs, start_up=None, rounds=2):
    """The time of `start_up` is taken off the peer's."""
    heard = {}
    jobs = [lambda own=own: heard.update({own: own()}) for own in (ours, theirs)]
    mine, other, *loading = race([*jobs, *filter(None, [start_up])], rounds)
    other -= sum(loading)
    row(
        job,
        peer,
        speech.cell(mine, heard[ours]),
        speech.cell(other, heard[theirs]),
        f"{other / mine:.1f}x",
    )


def in_process(recognizer, speech):
    return lambda: [recognizer.transcribe(path).text for path in speech.paths]


def time_front_end(model, audio):
    import kaldi_native_fbank

    options = kaldi_native_fbank.FbankOptions()
    options.frame_opts.dither, options.mel_opts.num_bins = 0, model.network.bands
    floats = [samples.astype(np.float32).tolist() for samples in audio]

    def peer():
        for samples in floats:
            kaldi_native_fbank.OnlineFbank(options).accept_waveform(16000, samples)

    ours, theirs = race([lambda: [FeatureStream(model.front_end).push(a) for a in audio], peer], 5)
    row(
        "Front end",
        "kaldi-native-fbank",
        f"{ours:.3f} s",
        f"{theirs:.3f} s",
        f"{theirs / ours:.1f}x",
    )


def time_pocketsphinx(recognizer, speech, data):
    import pocketsphinx

    _, _, lexicon, lm = (data / path for path in CORPORA["an4"])
    entries = (line.split(maxsplit=1) for line in lexicon.read_text().splitlines())
    files = {"dict": speech.folder / "dic", "lm": speech.folder / "lm"}
    files["dict"].write_text("".join(f"{word.lower()} {phones}\n" for word, phones in entries))
    files["lm"].write_text(lm.read_text().lower())
    fast = {
        "fwdflat": False,
        "bestpath": False,
        "beam": 1e-30,
        "pbeam": 1e-30,
        "wbeam": 1e-20,
        "topn": 2,
        "ds": 2,
    }
    decoder = pocketsphinx.Decoder(
        **{key: str(path) for key, path in files.items()}, **fast, loglevel="FATAL"
    )

    def theirs():
        heard = []
        for path in speech.paths:
            decoder.start_utt()
            decoder.process_raw(soundfile.read(path, dtype="int16")[0].tobytes(), full_utt=True)
            decoder.end_utt()
            heard.append(decoder.hyp().hypstr if decoder.hyp() else "")
        return heard

    compare(
        "AN4, model loaded",
        "PocketSphinx, tuned for speed",
        speech,
        in_process(recognizer, speech),
        theirs,
    )


def time_kaldi(options, an4, folder):
    data, coffee = options.data, options.data / "coffee"

    def loaded(job, recognizer, speech, model, beam):
        theirs = partial(speech.kaldi, options.peers, model, beam)
        compare(
            job,
            f"Kaldi, beam {beam}",
            speech,
            in_process(recognizer, speech),
            theirs,
            partial(theirs, 1),
        )

    def command():
        return run(
            sys.executable, "-m", "senone", "transcribe", options.an4, many.folder
        ).splitlines()

    loaded("AN4, model loaded", senone.Recognizer(options.an4), an4, "kaldi-an4", 8)
    many = Speech(an4.utterances * 8, folder / "many")
    compare(
        "AN4, 48 minutes, whole process",
        "Kaldi, beam 8",
        many,
        command,
        partial(many.kaldi, options.peers, "kaldi-an4", 8),
    )
    orders = Speech(read_corpus(coffee / "dev.jsonl"), folder / "coffee")
    loaded(
        "Coffee grammar",
        senone.Recognizer("english", grammar=coffee / "coffee.yaml"),
        orders,
        "kaldi-coffee",
        10,
    )
    if options.librispeech:
        books = Speech(read_corpus(data / CORPORA["librispeech"][1])[::3], folder / "books")
        loaded(
            "40,000 words", senone.Recognizer(options.librispeech), books, "kaldi-librispeech", 8
        )


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path, help="the folder of corpora")
    parser.add_argument("an4", type=Path, help="a model trained on AN4")
    parser.add_argument("--librispeech", type=Path, help="a model trained on LibriSpeech")
    parser.add_argument("--peers", type=Path)
    options = parser.parse_args()
    recognizer = senone.Recognizer(options.an4)
    model = recognizer.model
    print(f"{INSTRUCTIONS.name} kernel\n")
    header("job", "fastest peer", "senone", "peer", "ratio")
    with tempfile.TemporaryDirectory() as folder:
        an4 = Speech(read_corpus(options.data / CORPORA["an4"][1]), Path(folder) / "an4")
        if options.peers and shutil.which("nnet3-latgen-faster"):
            time_kaldi(options, an4, Path(folder))
        else:
            row("skipped", "Kaldi: needs --peers, and its programs on PATH", "", "", "")
        if have("PocketSphinx", "pocketsphinx"):
            time_pocketsphinx(recognizer, an4, options.data)
        if have("kaldi-native-fbank", "kaldi_native_fbank"):
            time_front_end(model, an4.audio)
        if peers := [name for name, (_, packages) in PEERS.items() if have(name, packages)]:
            features = FeatureStream(model.front_end).push(np.concatenate(an4.audio[:40]))
            time_network("AN4's network", model.network, features, (1, 2, 4, 8, 256), peers)
            (stream := NetworkStream(pack(model.network))).push(features[:360])
            zeros = np.mean([np.mean(own == 0) for own in stream.layer_inputs()[1:]])
            time_network(
                f"572-2048×3-19508, {zeros:.0%} zeros", *published_shape(zeros), (1,), peers, 40
            )


if __name__ == "__main__":
    main()
