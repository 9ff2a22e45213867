"""Trains on LibriSpeech, and on several copies of it, to show how memory and time grow.

The network is the same small one for each. It runs on a GPU if there is one.
"""

import argparse
import json
import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import soundfile
from common import CORPORA, header, read_samples, row

from senone.corpus import read_corpus

SETTINGS = {"finetune.passes": 2, "network.layers": 2, "network.width": 128, "tree.senones": 800}


def write_copies(utterances, copies, folder):
    """Each copy has its own speakers, and its own name for each file."""
    rows = []
    for index, utterance in enumerate(utterances):
        if not (first := folder / f"{index}-0.wav").exists():
            soundfile.write(first, read_samples(utterance.clip), 16000)
        for copy in range(copies):
            if not (path := folder / f"{index}-{copy}.wav").exists():
                path.hardlink_to(first)
            speaker = f"{utterance.speaker}-{copy}"
            rows.append({"audio_filepath": path.name, "text": utterance.text, "speaker": speaker})
    (manifest := folder / f"{copies}.jsonl").write_text("\n".join(map(json.dumps, rows)))
    return manifest


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path, help="the folder of corpora")
    parser.add_argument("--copies", type=int, nargs="+", default=[1, 10])
    parser.add_argument("--set", action="append", default=[], metavar="KEY=VALUE")
    options = parser.parse_args()
    train, _, lexicon, lm = (options.data / path for path in CORPORA["librispeech"])
    utterances = read_corpus(train)
    hours = sum(utterance.clip.measure()[1] for utterance in utterances) / 3600
    settings = [*(f"{key}={value}" for key, value in SETTINGS.items()), *options.set]
    header("hours", "peak resident MB", "CPU s", "wall s")
    with tempfile.TemporaryDirectory() as folder:
        for copies in options.copies:
            manifest = write_copies(utterances, copies, Path(folder))
            command = [sys.executable, "-m", "senone", "train", manifest, "--lexicon", lexicon]
            command += ["--lm", lm, "-o", f"{folder}/m.senone", *(f"--set={s}" for s in settings)]
            started = time.perf_counter()
            _, status, usage = os.wait4(subprocess.Popen(command, stdout=sys.stderr).pid, 0)
            assert status == 0
            seconds = usage.ru_utime + usage.ru_stime, time.perf_counter() - started
            row(f"{copies * hours:.1f}", usage.ru_maxrss // 1000, *map(round, seconds))


if __name__ == "__main__":
    main()
