"""Word boundaries and speed of `senone align`, beside the Montreal Forced Aligner if it is on PATH.

Both are trained on the same audio, in FOLDER, which keeps their models for the next run. The truth
is known in two ways: AN4's test utterances are trimmed and spliced with no pause, so each join is
a word boundary; and espeak-ng says where it began each word.
"""

import argparse
import ctypes
import ctypes.util
import os
import shutil
import subprocess
import sys
import time
from pathlib import Path

import numpy as np
import soundfile
import soxr
from common import header, read_samples, row

from senone.corpus import read_corpus
from senone.formats.textgrid import parse_textgrid

RATE = 16000
VOICES = [f"en-us+{name}" for name in ("m1", "m2", "m3", "m4", "f1", "f2", "f3", "f4")]


class Event(ctypes.Structure):
    _fields_ = (
        *(
            (name, ctypes.c_int)
            for name in ("type", "identifier", "text_position", "length", "milliseconds", "sample")
        ),
        ("user_data", ctypes.c_void_p),
        ("id", ctypes.c_char * 8),
    )


def synthesize(texts):
    """Each text's samples, and the start of each of its words."""
    library = ctypes.CDLL(ctypes.util.find_library("espeak-ng"))
    rate = library.espeak_Initialize(2, 0, None, 0)

    @ctypes.CFUNCTYPE(
        ctypes.c_int, ctypes.POINTER(ctypes.c_short), ctypes.c_int, ctypes.POINTER(Event)
    )
    def receive(samples, count, events):
        sound.extend(samples[:count] if count else ())
        for event in events:
            if event.type == 0:
                return 0
            starts.extend([event.milliseconds / 1000] * (event.type == 1))

    library.espeak_SetSynthCallback(receive)
    for number, text in enumerate(texts):
        sound, starts, data = [], [], text.lower().encode()
        library.espeak_SetVoiceByName(VOICES[number % len(VOICES)].encode())
        library.espeak_Synth(data, len(data) + 1, 0, 1, 0, 1, None, None)
        samples = np.pad(soxr.resample(np.array(sound) / 32768, rate, RATE), RATE // 4)
        yield (
            samples + np.random.default_rng(number).normal(0, 3e-4, len(samples)),
            [s + 0.25 for s in starts],
        )


def save(folder, speaker, name, samples, text):
    (folder / speaker).mkdir(parents=True, exist_ok=True)
    soundfile.write(folder / speaker / f"{name}.wav", samples, RATE)
    (folder / speaker / f"{name}.lab").write_text(text)
    return f"{speaker}/{name}"


def trimmed(samples):
    """To the 5 ms blocks within 25 dB of the loudest."""
    power = np.diff(samples[: len(samples) // 80 * 80].reshape(-1, 80).astype(float)).var(axis=1)
    loud = np.flatnonzero(power > power.max() / 316)
    return samples[80 * loud[0] : 80 * (loud[-1] + 1)]


def prepare(data, folder):
    """Returns, for each test set, the true start of some words by file and word number."""
    train, test = (read_corpus(data / "an4" / f"{part}.jsonl") for part in ("train", "test"))
    for name, utterances in (("train", train), ("test", test)):
        for u in utterances:
            save(folder / name, u.speaker, u.clip.path.stem, read_samples(u.clip), u.text)
    truths = {"spliced": {}, "synthetic": {}}
    for speaker in sorted({u.speaker for u in test}):
        own = [(u.text, read_samples(u.clip)) for u in test if u.speaker == speaker]
        for first in range(len(own)):
            texts, sounds = zip(*(own * 2)[first : first + 9 : 4], strict=True)
            parts = [sounds[0][:1600], *map(trimmed, sounds), sounds[0][:1600]]
            name = save(
                folder / "spliced", speaker, str(first), np.concatenate(parts), " ".join(texts)
            )
            joins = np.cumsum([*map(len, parts)])[1:-2] / RATE
            truths["spliced"][name] = dict(
                zip(np.cumsum([len(t.split()) for t in texts]), joins, strict=False)
            )
    # Letters are left out, since espeak-ng would read A and I as words.
    texts = [u.text for u in train + test if all(len(word) > 1 for word in u.text.split())]
    for number, (samples, starts) in enumerate(synthesize(texts)):
        part, speaker = "synthetic" if number % 3 == 0 else "train", f"voice{number % len(VOICES)}"
        name = save(folder / part, speaker, f"s{number}", samples, texts[number])
        if part == "synthetic" and len(starts) == len(texts[number].split()):
            truths[part][name] = dict(list(enumerate(starts))[1:])
    return truths


def timed(*command):
    start = time.perf_counter()
    subprocess.run(list(map(str, command)), check=True, capture_output=True)
    return time.perf_counter() - start


def errors(output, truth):
    """Where an aligner puts a pause at a boundary, the worse of its two edges counts."""
    found = []
    for name, starts in truth.items():
        if (path := output / f"{name}.TextGrid").exists():
            words = next(
                t for t in parse_textgrid(path.read_text(), name) if t.name == "words"
            ).intervals
            for number, start in starts.items():
                found.append(
                    max(words[number].start - start, words[number - 1].end - start, key=abs)
                )
    found = 1000 * np.array(found)
    size = np.abs(found)
    close, bias = np.mean(size <= 25), np.median(found)
    return f"{size.mean():.1f} ms, {close:.0%} within 25 ms, bias {bias:+.0f} ({len(found)})"


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path, help="the folder of corpora")
    parser.add_argument("folder", type=Path)
    parser.add_argument("--only", choices=["senone", "mfa"])
    options = parser.parse_args()
    folder, an4 = options.folder, options.data / "an4"
    truths = prepare(options.data, folder)
    one = next((folder / "test").glob("*/*.wav"))
    senone, ours = (sys.executable, "-m", "senone"), folder / "model.senone"
    lexicon, theirs = folder / "an4.dict", folder / "model.zip"
    entries = (line.split(maxsplit=1) for line in (an4 / "an4.dic").read_text().splitlines())
    lexicon.write_text(
        "".join(f"{word.split('(')[0].lower()}\t{phones}\n" for word, phones in entries)
    )
    os.environ["MFA_ROOT_DIR"] = str(folder / "mfa")
    (folder / "mfa.yaml").write_text(
        "training:\n- monophone: {subset: 0, num_iterations: 25}\n"
        "- triphone: {subset: 0, num_iterations: 15, num_leaves: 600, max_gaussians: 5000}\n"
    )
    fast = "--clean", "--overwrite", "--no_use_postgres", "-j", 1
    aligners = {
        "senone": (
            ours,
            (*senone, "train", folder / "train", "--lexicon", an4 / "an4.dic", "-o", ours),
            lambda corpus, output: (*senone, "align", ours, corpus, "-o", output),
            (*senone, "align", ours, one, "-o", folder / "one"),
        ),
        "mfa": (
            theirs,
            (
                "mfa",
                "train",
                folder / "train",
                lexicon,
                theirs,
                "--config_path",
                folder / "mfa.yaml",
                *fast,
            ),
            lambda corpus, output: ("mfa", "align", corpus, lexicon, theirs, output, *fast),
            (
                "mfa",
                "align_one",
                one,
                one.with_suffix(".lab"),
                lexicon,
                theirs,
                folder / "one.TextGrid",
            ),
        ),
    }
    header(
        "aligner",
        "spliced: mean error",
        "synthetic: mean error",
        "130 files, wall s",
        "one file, wall s",
    )
    for name, (model, train, align, align_one) in aligners.items():
        if options.only not in (None, name) or (name == "mfa" and not shutil.which("mfa")):
            row(name, "skipped: not asked for, or not on PATH", "", "", "")
            continue
        if not model.exists():
            timed(*train)
        cells = []
        for part, truth in truths.items():
            timed(*align(folder / part, output := folder / f"{name}-{part}"))
            cells.append(errors(output, truth))
        seconds = timed(*align(folder / "test", folder / f"{name}-test")), timed(*align_one)
        row(name, *cells, *(f"{own:.2f}" for own in seconds))


if __name__ == "__main__":
    main()
