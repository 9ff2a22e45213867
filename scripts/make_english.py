"""Trains the bundled models: scripts/make_english.py DATA english|english-tiny

DATA is laid out as benchmarks/common.py lists. `english` continues from a model of LibriSpeech's
`train` alone, which is trained first unless --base names one. No coffee recording is read.
"""

import argparse
import dataclasses
import logging
from pathlib import Path

import numpy as np

import senone
from senone.lm import Grams, NGram

MODELS = Path(senone.__file__).parent / "model" / "bundled"
NOISY = {
    "augment.noise": 0.6,
    "augment.reverberation": 0.3,
    "augment.non_speech": 0.06,
    "held_out": 0.03,
}
SETTINGS = {
    "english": {"adapt.passes": 0.45, "adapt.learning_rate": 0.6},
    "english-tiny": {"finetune.passes": 24, "finetune.batch_size": 3072},
}
NGRAMS = {"english": (20_000, 80_000), "english-tiny": (3_000, 10_000)}


def smaller(lm, words, bigrams):
    """A bigram of the likeliest words and pairs, with its back-off weights made to sum to one."""
    (singles, costs, _), (pairs, pair_costs, _) = lm.orders[:2]
    chance = np.zeros(len(lm.vocabulary))
    chance[singles[:, 0]] = np.exp(-costs.astype(float))
    kept = np.union1d([0, 1], np.argsort(-chance)[:words])
    weight = np.where(pairs[:, 0] == 0, chance[1], chance[pairs[:, 0]]) * np.exp(-pair_costs)
    allowed = np.flatnonzero(np.isin(pairs, kept).all(axis=1))
    chosen = np.sort(allowed[np.argsort(-weight[allowed])[:bigrams]])
    pairs, pair_costs = np.searchsorted(kept, pairs[chosen]), pair_costs[chosen]
    chance = np.maximum(chance[kept] / chance[kept].sum(), 1e-99)
    left = [
        1 - np.bincount(pairs[:, 0], own, len(kept))
        for own in (np.exp(-pair_costs), chance[pairs[:, 1]])
    ]
    backoffs = -np.log(np.maximum(left[0], 1e-4) / left[1])
    unigrams = Grams(np.arange(len(kept))[:, None], -np.log(chance), backoffs)
    vocabulary = tuple(lm.vocabulary[word].lower() for word in kept)
    return NGram(vocabulary, (unigrams, Grams(pairs, pair_costs, np.zeros(len(pairs)))))


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("name", choices=SETTINGS)
    parser.add_argument("--base", type=Path)
    options = parser.parse_args()
    logging.basicConfig(level=logging.INFO, format="%(message)s")
    data, name = options.data, options.name
    corpora = [
        data / own
        for own in ("librispeech/train.jsonl", "librispeech/extra.jsonl", "an4/train.jsonl")
    ]
    text = {"lexicon": data / "english/cmudict.dict", "lm": data / "english/english.arpa.gz"}
    if name == "english":
        how = {"init": options.base or senone.train(corpora[0], **text)}
    else:
        how = {"recipe": "tiny", **text}
    model = senone.train(
        corpora, noise=data / "noise", language="en", settings=NOISY | SETTINGS[name], **how
    )
    senone.save(
        dataclasses.replace(model, lm=smaller(model.lm, *NGRAMS[name])), MODELS / f"{name}.senone"
    )


if __name__ == "__main__":
    main()
