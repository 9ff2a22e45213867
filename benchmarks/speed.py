"""Times senone beside its peers, on one core. A missing peer's rows are skipped.

Each figure is the least CPU time of several rounds, in which senone and the peer take turns. Kaldi
needs its programs on PATH, and --peers: a folder with its trained models and `kaldi-decode`.
"""

import argparse
import os
import shutil
import sys
import tempfile
from functools import partial
from pathlib import Path

import numpy as np
from common import CORPORA, header, row
from network_speed import time_networks
from speech_peers import Speech, kaldi, kaldi_front_end, sphinx_with_grammar, sphinx_with_lm
from timing import have, race, run

import senone
from senone.corpus import read_corpus
from senone.features import FeatureStream
from senone.network import INSTRUCTIONS

NARROW_BEAM = 11  # Chosen on LibriSpeech's `extra`, where it costs under one point of WER.
AVX2 = {
    "NUMBA_CPU_NAME": "haswell",
    "NUMBA_CPU_FEATURES": "+avx2,+fma,+bmi,+bmi2,+lzcnt,+popcnt",
    "ONEDNN_MAX_CPU_ISA": "AVX2",
    "FBGEMM_ENABLE_INSTRUCTIONS": "AVX2",
}
SENONE = sys.executable, "-m", "senone"
# A child of this large process would inherit its peak, so a small one starts the command.
PEAK_OF = (
    "import resource, subprocess, sys; subprocess.run(sys.argv[1:], check=True); "
    "print(resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss // 1000)"
)


def compare(job, peer, speech, ours, theirs, start_up=None):
    """The time of `start_up` is taken off the peer's."""
    heard = {}
    jobs = [lambda own=own: heard.update({own: own()}) for own in (ours, theirs)]
    mine, other, *loading = race([*jobs, *filter(None, [start_up])], 3)
    other -= sum(loading)
    cells = speech.cell(mine, heard[ours]), speech.cell(other, heard[theirs])
    row(job, peer, *cells, f"{other / mine:.1f}x")


def loaded(recognizer, speech):
    return lambda: [recognizer.transcribe(path).text for path in speech.paths]


def time_kaldi(options, recognizers, speech, folder):
    def beside(job, recognizer, name, beam):
        theirs = partial(kaldi, speech[name], options.peers, f"kaldi-{name.lower()}", beam)
        ours = loaded(recognizer, speech[name])
        compare(job, f"Kaldi, beam {beam}", speech[name], ours, theirs, partial(theirs, 1))

    beside("AN4, model loaded", recognizers["AN4"], "AN4", 8)
    many = Speech(speech["AN4"].utterances * 8, folder / "many")
    compare(
        *("AN4, 48 minutes, whole process", "Kaldi, beam 8", many),
        lambda: run(*SENONE, "transcribe", options.an4, many.folder).splitlines(),
        partial(kaldi, many, options.peers, "kaldi-an4", 8),
    )
    beside("Coffee grammar", recognizers["coffee"], "coffee", 10)
    if options.librispeech:
        beside("40,000 words", recognizers["LibriSpeech"], "LibriSpeech", 8)
        narrow = senone.Recognizer(options.librispeech, beam=NARROW_BEAM)
        beside(f"40,000 words, `--beam {NARROW_BEAM}`", narrow, "LibriSpeech", 8)


def time_pocketsphinx(data, recognizers, speech):
    _, _, lexicon, lm = (data / path for path in CORPORA["an4"])
    an4, orders = speech["AN4"], speech["coffee"]
    theirs = sphinx_with_lm(an4, lexicon, lm)
    compare("AN4, model loaded", "PocketSphinx", an4, loaded(recognizers["AN4"], an4), theirs)
    theirs = sphinx_with_grammar(orders, recognizers["coffee"].model, data / "coffee/coffee.yaml")
    compare("Coffee grammar", "PocketSphinx", orders, loaded(recognizers["coffee"], orders), theirs)


def time_front_end(model, speech, has_kaldi):
    def ours():
        for samples in speech.audio:
            FeatureStream(model.front_end).push(samples)

    def beside(peer, theirs, start_up=lambda: None):
        mine, other, loading = race([ours, theirs, start_up], 5)
        other -= loading
        row("Front end", peer, f"{mine:.3f} s", f"{other:.3f} s", f"{other / mine:.1f}x")

    if has_kaldi:
        theirs = partial(kaldi_front_end, speech, model.network.bands)
        beside("Kaldi", theirs, partial(theirs, 1))
    if have("kaldi-native-fbank", "kaldi_native_fbank"):
        from kaldi_native_fbank import FbankOptions, OnlineFbank

        options = FbankOptions()
        options.frame_opts.dither, options.mel_opts.num_bins = 0, model.network.bands
        floats = [samples.astype(np.float32).tolist() for samples in speech.audio]
        beside(
            "kaldi-native-fbank",
            lambda: [OnlineFbank(options).accept_waveform(16000, own) for own in floats],
        )


def time_one_file(job, *arguments, rounds=4, **variables):
    peaks, command = [], (sys.executable, "-Sc", PEAK_OF, *SENONE, "transcribe", *arguments)
    (seconds,) = race([lambda: peaks.append(run(*command, **variables).split()[-1])], rounds)
    row(job, "", f"{seconds:.2f} s, {peaks[-1]} MB", "", "")


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path, help="the folder of corpora")
    parser.add_argument("an4", type=Path, help="a model trained on AN4")
    parser.add_argument("--librispeech", type=Path, help="a model trained on LibriSpeech")
    parser.add_argument("--peers", type=Path)
    parser.add_argument(
        "--avx2", action="store_true", help="hold senone and the networks' peers to it"
    )
    options = parser.parse_args()
    if options.avx2 and not AVX2.items() <= os.environ.items():
        os.execve(sys.executable, sys.orig_argv, os.environ | AVX2)
    data, grammar = options.data, options.data / "coffee/coffee.yaml"
    recognizers = {
        "coffee": senone.Recognizer("english", grammar=grammar),
        "AN4": senone.Recognizer(options.an4),
    }
    corpora = {
        "coffee": read_corpus(data / "coffee/dev.jsonl"),
        "AN4": read_corpus(data / CORPORA["an4"][1]),
    }
    if options.librispeech:
        recognizers["LibriSpeech"] = senone.Recognizer(options.librispeech)
        corpora["LibriSpeech"] = read_corpus(data / CORPORA["librispeech"][1])[::3]
    print(f"{INSTRUCTIONS.name} kernel\n")
    header("job", "fastest peer", "senone", "peer", "ratio")
    with tempfile.TemporaryDirectory() as folder:
        speech = {name: Speech(own, Path(folder) / name) for name, own in corpora.items()}
        if has_kaldi := options.peers and shutil.which("nnet3-latgen-faster"):
            time_kaldi(options, recognizers, speech, Path(folder))
        else:
            row("skipped", "Kaldi: needs --peers, and its programs on PATH", "", "", "")
        if have("PocketSphinx", "pocketsphinx"):
            time_pocketsphinx(data, recognizers, speech)
        time_front_end(recognizers["AN4"].model, speech["AN4"], has_kaldi)
        time_networks({name: (recognizers[name], speech[name].audio) for name in [*corpora][1:]})
        short, order = speech["AN4"].paths[0], speech["coffee"].paths[0]
        time_one_file("One file, AN4", options.an4, short)
        time_one_file("One file, coffee grammar", "english", order, "--grammar", grammar)
        if options.librispeech:
            time_one_file("One file, 40,000 words", options.librispeech, short)
        cold = {"NUMBA_CACHE_DIR": f"{folder}/kernels"}
        time_one_file("One file, compiling the kernels", options.an4, short, rounds=1, **cold)


if __name__ == "__main__":
    main()
