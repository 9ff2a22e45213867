"""Default settings on Russian and on 8 kHz Spanish, with no lexicon and no outside text.

ROOT is where Debian's festvox-ru, asterisk-core-sounds-es and asterisk-core-sounds-es-wav are
installed or unpacked. Every tenth recording is held out.
"""

import argparse
import json
import logging
import re
import time
from pathlib import Path

import numpy as np
from common import header, row

import senone
from senone.base.files import read_lines


def russian(root):
    voice = next(root.glob("usr/share/festival/voices/russian/*"))
    for line in read_lines(voice / "etc" / "txt.done.data"):
        if match := re.fullmatch(r'\( *(\S+) +"(.*)" *\) *', line):
            yield voice / "wav" / f"{match[1]}.wav", match[2].replace("+", "")  # + marks stress.


def spanish(root):
    sounds = next(root.glob("usr/share/asterisk/sounds/es_MX*"))
    for line in read_lines(
        next(root.glob("usr/share/doc/asterisk-core-sounds-es/core-sounds*")), "cp1252"
    ):
        name, _, text = line.partition(":")
        if (sounds / f"{name}.wav").exists() and text.strip() and not re.search(r"[(\[]", text):
            yield sounds / f"{name}.wav", text.strip()


def agreement(model, manifest):
    """From each word boundary to the nearest of the corpus's machine-made phone boundaries.

    Its labels do not say where words end, except at pauses, so those edges are given apart.
    """
    nearest, pauses = [], []
    for utterance, aligned in senone.align(model, manifest):
        path = utterance.clip.path
        lines = read_lines(path.parent.parent / "lab" / f"{path.stem}.lab")
        labels = [(float(own[0]), own[2]) for own in map(str.split, lines) if len(own) == 3]
        ends, silent = (
            np.array([end for end, _ in labels]),
            np.array([own == "pau" for _, own in labels]),
        )
        ours = np.unique([(word.start, word.end) for word in aligned.transcript.words])
        nearest += [np.abs(ends - time).min() for time in ours]
        pauses += [np.abs(ours - time).min() for time in ends[:-1][silent[:-1] != silent[1:]]]
    for name, gaps in (
        ("word boundaries", np.array(nearest)),
        ("edges of pauses", np.array(pauses)),
    ):
        close = np.mean(gaps <= 0.025)
        print(f"{name}: median {1000 * np.median(gaps):.0f} ms, {close:.0%} within 25 ms")


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("root", type=Path)
    parser.add_argument("language", choices=["ru", "es"])
    parser.add_argument("folder", type=Path, help="where manifests and the model are kept")
    options = parser.parse_args()
    logging.basicConfig(level=logging.INFO, format="%(message)s")
    takes = sorted({"ru": russian, "es": spanish}[options.language](options.root.absolute()))
    train, test, path = (
        options.folder / f"{options.language}{end}"
        for end in ("-train.jsonl", "-test.jsonl", ".senone")
    )
    for manifest in (train, test):
        own = [
            take for number, take in enumerate(takes) if (number % 10 == 9) == (manifest == test)
        ]
        manifest.write_text(
            "".join(json.dumps({"audio_filepath": str(a), "text": t}) + "\n" for a, t in own)
        )
    start = time.process_time()
    model = senone.train(train, path, language=options.language)
    seconds, score = time.process_time() - start, senone.Recognizer(model).evaluate(test)
    header("language", "minutes", "CER", "WER", "test words", "training CPU s")
    row(
        options.language,
        round(model.provenance.seconds / 60),
        f"{score.cer:.1f}",
        f"{score.wer:.1f}",
        score.words,
        round(seconds),
    )
    if options.language == "ru":
        agreement(model, test)


if __name__ == "__main__":
    main()
