"""How many right transcripts training leaves out, and how many swapped ones it catches.

Each manifest is trained on twice, from its letters: as it is, and with a tenth of its transcripts
swapped in pairs, half of the pairs between texts of nearly the same length.
"""

import argparse
import dataclasses
from pathlib import Path

import numpy as np
from common import aligned, header, row

from senone.corpus import read_corpus
from senone.lexicon.lexicon import Lexicon
from senone.training.inputs import Inputs
from senone.training.recipe import load_recipe


def swapped(utterances, rng):
    count = max(len(utterances) // 40, 2)
    by_length = np.argsort([len(utterance.text) for utterance in utterances], kind="stable")
    alike = rng.choice(by_length[: len(by_length) // 2 * 2].reshape(-1, 2), count, replace=False)
    others = rng.choice(np.setdiff1d(by_length, alike), (count, 2), replace=False)
    texts = np.array([utterance.text for utterance in utterances], object)
    for pair in [*alike, *others]:
        texts[pair] = texts[pair[::-1]]
    return [dataclasses.replace(u, text=text) for u, text in zip(utterances, texts, strict=True)]


def left_out(utterances):
    """For any reason: a wrong transcript may also fail to align."""
    with aligned(Inputs(utterances, Lexicon())) as (data, _, train):
        train(load_recipe("default", {}))
        return {name for names in data.findings.skips.by_reason.values() for name in names}


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("manifests", type=Path, nargs="+")
    header("Corpus", "Utterances", "Left out", "Right ones left out, after swaps", "Swaps caught")
    for manifest in parser.parse_args().manifests:
        right = list(read_corpus(manifest))
        mixed = swapped(right, np.random.default_rng(1))
        wrong = {a.place for a, b in zip(right, mixed, strict=True) if a.text != b.text}
        before, after = left_out(right), left_out(mixed)
        caught = f"{len(after & wrong)} of {len(wrong)}"
        row(manifest.stem, len(right), len(before), len(after - wrong), caught)


if __name__ == "__main__":
    main()
