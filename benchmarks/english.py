"""The bundled models on single keywords, on dictation, and against phoneticians' word edges."""

import argparse
import dataclasses
import json
import tempfile
from pathlib import Path

import numpy as np
import soxr
from common import header, read_samples, row

import senone
from senone.corpus import read_corpus
from senone.lm import read_lm

RATE = 16000
KEYWORDS = ("yes", "no", "up", "down", "left", "right", "on", "off", "stop", "go")


def after_a_wait(samples, rng):
    """Five seconds of pink noise first, as loud as the recording's own quiet."""
    quiet = np.sort(samples[: len(samples) // 800 * 800].reshape(-1, 800).std(axis=1))[1]
    spectrum = np.fft.rfft(rng.standard_normal(5 * RATE))
    noise = np.fft.irfft(spectrum / np.sqrt(100 + np.arange(len(spectrum))))
    return np.r_[(noise / noise.std() * max(quiet, 2)).astype(np.int16), samples]


def by_telephone(samples):
    return soxr.resample(soxr.resample(samples, RATE, 8000), 8000, RATE)


def takes_of(manifest):
    return [(u.text, read_samples(u.clip)) for u in read_corpus(manifest)]


def keywords(models, more, grammar):
    words, names = (takes_of(more / f"english/{name}-dev.jsonl") for name in ("words", "wake"))
    rng = np.random.default_rng(0)
    listed = [(text, samples) for text, samples in words if text in KEYWORDS]
    trials = {
        "Keywords understood": listed,
        "after five seconds of faint noise": [(t, after_a_wait(s, rng)) for t, s in listed],
        "after five of digital silence": [(t, np.pad(s, (5 * RATE, 0))) for t, s in listed],
        "at 8 kHz": [(text, by_telephone(samples)) for text, samples in listed],
        "Other words of that corpus rejected": [(None, s) for t, s in words if t not in KEYWORDS],
        "Wake phrases rejected": [(None, samples) for _, samples in names],
    }
    grammar.write_text("\n".join(KEYWORDS))
    recognizers = [senone.Recognizer(model, grammar=grammar) for model in models]
    for name, takes in trials.items():
        shares = (np.mean([r.transcribe(s).intent == t for t, s in takes]) for r in recognizers)
        row(f"{name} ({len(takes)})", *(f"{share:.1%}" for share in shares))


def dictation(models, data, more):
    lm = read_lm(data / "english/english.arpa.gz")
    recognizers = [senone.Recognizer(dataclasses.replace(model, lm=lm)) for model in models]
    for name, manifest in (
        ("LibriSpeech", data / "librispeech/dev.jsonl"),
        ("Common Voice", more / "english/common-voice-dev.jsonl"),
    ):
        row(f"WER on {name}", *(f"{r.evaluate(manifest).wer:.1f}%" for r in recognizers))


def edge_errors(model, manifest):
    """In milliseconds, for each sentence: the start and end of each word in turn."""
    truths = [json.loads(line)["edges"] for line in manifest.read_text().splitlines()]
    for truth, (_, aligned) in zip(truths, senone.align(model, manifest), strict=True):
        found = [(word.start, word.end) for word in aligned.transcript.words]
        yield 1000 * (np.array(found) - truth).ravel()


def word_edges(models, more):
    errors = [[*edge_errors(model, more / "boundaries/timit-dev.jsonl")] for model in models]
    for name, part in (
        ("Word edges: mean error; bias", slice(None)),
        ("at the start of speech", slice(1)),
        ("at its end", slice(-1, None)),
    ):
        pooled = (np.concatenate([sentence[part] for sentence in each]) for each in errors)
        row(name, *(f"{np.abs(ms).mean():.0f} ms; {ms.mean():+.0f} ms" for ms in pooled))


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path, help="the folder of corpora")
    parser.add_argument("more", type=Path, help="the folder of larger corpora")
    parser.add_argument("models", nargs="*", default=["english", "english-tiny"])
    options = parser.parse_args()
    models = [senone.load(name) for name in options.models]
    header("measure", *options.models)
    with tempfile.TemporaryDirectory() as folder:
        keywords(models, options.more, Path(folder) / "keywords.txt")
    dictation(models, options.data, options.more)
    word_edges(models, options.more)


if __name__ == "__main__":
    main()
