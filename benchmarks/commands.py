"""Coffee orders: how many are understood, in quiet and in noise, and what is wrongly accepted."""

import argparse
import os
import tempfile
import time
from pathlib import Path

import numpy as np
from common import header, read_samples, row

import senone
from senone.audio.clips import Clip
from senone.corpus import read_corpus
from senone.scoring.wer import score_intents

RATE = 16000
# The same orders are near misses to a grammar in which their drink has another name.
RENAMED = {"latte": "lemonade", "mocha": "cocoa", "espresso": "smoothie", "americano": "iced tea"}


def with_noise(speech, noise, decibels, rng):
    """The benchmark's rule: the ratio is that of the loudest blocks of 2,048 samples."""
    start = rng.integers(len(noise) - len(speech))
    speech, noise = speech.astype(float), noise[start : start + len(speech)].astype(float)
    loudest = [
        (x[: len(x) // 2048 * 2048].reshape(-1, 2048) ** 2).sum(1).max() for x in (speech, noise)
    ]
    mixed = speech + noise * np.sqrt(loudest[0] / loudest[1] / 10 ** (decibels / 10))
    return mixed / (2 * np.abs(mixed).max())


def share(results):
    results = list(results)
    return f"{np.mean(results):.1%} of {len(results)}"


def understanding(recognizer, orders, audio, noise):
    def accepted(sounds):
        heard = ((own.intent, own.slots) for own in map(recognizer.transcribe, sounds))
        return score_intents(zip((order.command for order in orders), heard, strict=True))

    clean, rng = accepted(audio), np.random.default_rng(0)
    row(
        "Clean orders accepted",
        f"{clean.accepted / len(orders):.1%}; {clean.exact / len(orders):.1%} exact; "
        f"{clean.rejected} rejected",
    )
    noisy = [
        accepted([with_noise(own, noise, ratio, rng) for own in audio]) for ratio in range(6, 25, 3)
    ]
    each = [own.accepted / len(orders) for own in noisy]
    rejected = sum(own.rejected for own in noisy) / len(noisy) / len(orders)
    row(
        "In kitchen noise, 6 to 24 dB",
        f"{np.mean(each):.1%}; from {each[0]:.1%} to {each[-1]:.1%}; {rejected:.1%} rejected",
    )


def false_accepts(make, grammar, orders, audio, others, noise, folder):
    recognizer = make(grammar)

    def is_taken(samples, by=recognizer):
        return by.transcribe(samples).intent is not None

    row("Read speech taken for an order", share(map(is_taken, others)))
    row("The same, cut to an order's length", share(is_taken(own[: 4 * RATE]) for own in others))
    for name, sounds in (("read speech", others), ("kitchen noise", [noise])):
        taken = sum(own.intent is not None for own in recognizer.stream().listen(sounds))
        hours = sum(map(len, sounds)) / RATE / 3600
        row(f"False accepts an hour, streaming {name}", f"{taken / hours:.1f}, in {hours:.2f} h")
    halves = []
    for samples, heard in zip(audio, map(recognizer.transcribe, audio), strict=True):
        if heard.intent:
            first = heard.slots["coffeeDrink"].split()[0]
            halves.append(
                samples[: round(RATE * next(w.start for w in heard.words if w.word == first))]
            )
    row("Orders cut short before the drink, accepted", share(map(is_taken, halves)))
    text = grammar.read_text()
    for drink, other in RENAMED.items():
        text = text.replace(f" {drink}\n", f" {other}\n")
    (folder / "renamed.yaml").write_text(text)
    renamed = make(folder / "renamed.yaml")
    near = (
        own
        for own, order in zip(audio, orders, strict=True)
        if order.command.slots["coffeeDrink"].split()[-1] in RENAMED
    )
    row(
        "Orders for a drink that is not in the grammar, accepted",
        share(is_taken(own, renamed) for own in near),
    )


def single_words(make, data, folder):
    """AN4's one-word commands. Half are in the grammar, and then the other half."""
    takes = [
        (u.text, read_samples(u.clip))
        for u in read_corpus(data / "an4/test.jsonl")
        if " " not in u.text
    ]
    words, right, wrong = sorted({text for text, _ in takes}), [], []
    for listed in (words[::2], words[1::2]):
        (folder / "words.txt").write_text("\n".join(listed))
        recognizer = make(folder / "words.txt")
        for text, samples in takes:
            intent = recognizer.transcribe(samples).intent
            right += [intent == text] * (text in listed)
            wrong += [intent is not None] * (text not in listed)
    row("One-word commands understood", share(right))
    row("Other single words accepted", share(wrong))


def latency(recognizer, audio):
    """The time of the 30 ms push that finds the end, and how long after the speech that is."""
    work, waits = [], []
    for samples in audio[:30]:
        stream, padded = recognizer.stream(), np.concatenate((samples, samples[:-RATE:-1]))
        for start in range(0, len(padded), 480):
            before = time.process_time()
            for heard in stream.push(padded[start : start + 480]):
                work.append(time.process_time() - before)
                waits += [start / RATE + 0.03 - word.end for word in heard.words[-1:]]
    row("From the detected end to the result, at worst", f"{1000 * max(work):.1f} ms")
    row("From the last word to the detected end, median", f"{np.median(waits):.2f} s")


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path, help="the folder of corpora")
    parser.add_argument("model", nargs="?", default="english")
    parser.add_argument("--sensitivity", type=float, default=0.5)
    options = parser.parse_args()
    coffee, model = options.data / "coffee", senone.load(options.model)
    orders = read_corpus(coffee / "dev.jsonl")
    audio, noise = (
        [read_samples(own.clip) for own in orders],
        read_samples(Clip(coffee / "kitchen-noise.opus")),
    )
    others = [read_samples(own.clip) for own in read_corpus(options.data / "librispeech/dev.jsonl")]

    def make(grammar):
        return senone.Recognizer(model, grammar=grammar, sensitivity=options.sensitivity)

    header("measure", str(options.model))
    with tempfile.TemporaryDirectory() as folder:
        os.environ["SENONE_CACHE"] = folder
        start = time.process_time()
        recognizer = make(coffee / "coffee.yaml")
        row("Compiling the grammar, with no cache", f"{time.process_time() - start:.2f} s")
        understanding(recognizer, orders, audio, noise)
        false_accepts(make, coffee / "coffee.yaml", orders, audio, others, noise, Path(folder))
        single_words(make, options.data, Path(folder))
        latency(recognizer, audio)


if __name__ == "__main__":
    main()
