"""Trains the bundled models: scripts/make_english.py DATA MORE english|english-tiny

docs/models.md lists what the two folders hold. No coffee recording is read, nor any `dev` set.
"""

import argparse
import dataclasses
import json
import logging
from pathlib import Path

import numpy as np

import senone
from senone.lm import Grams, NGram

MODELS = Path(senone.__file__).parent / "model" / "bundled"
SPEECH = ("librispeech/train", "librispeech/extra", "an4/train", "learners/train")
MORE_SPEECH = ("english/librispeech", "english/common-voice", "english/words", "english/kathleen")
MORE_NOISE = ("noise/sounds", "noise/rooms")
TEACHER, LEAST_CONFIDENCE = "nvidia/parakeet-ctc-0.6b", 0.25  # Of any word in a sentence.
AS_IN_A_HOME = {
    "augment.noise": 0.6,
    "augment.least_snr": 0,
    "augment.reverberation": 0.25,
    "augment.non_speech": 0.05,
    "held_out": 0.2,
}
RECIPES = {"english": "default", "english-tiny": "tiny"}
SETTINGS = {
    "english": {
        "network.width": 320,
        "tree.senones": 1100,
        "finetune.passes": 12,
        "finetune.batch_size": 6144,
        "finetune.learning_rate": 0.01,
    },
    "english-tiny": {
        "finetune.passes": 22,
        "finetune.batch_size": 4608,
        "finetune.learning_rate": 0.008,
        "finetune.sparsity": 0.07,
        "augment.mixing": 0,
        "augment.masking": 0.02,
    },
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
        1 - np.bincount(pairs[:, 0], chances, len(kept))
        for chances in (np.exp(-pair_costs), chance[pairs[:, 1]])
    ]
    backoffs = -np.log(np.maximum(left[0], 1e-4) / left[1])
    unigrams = Grams(np.arange(len(kept))[:, None], -np.log(chance), backoffs)
    vocabulary = tuple(lm.vocabulary[word].lower() for word in kept)
    return NGram(vocabulary, (unigrams, Grams(pairs, pair_costs, np.zeros(len(pairs)))))


def manifests(folder, names):
    return [folder / f"{name}.jsonl" for name in names]


def model_labelled(more):
    """The teacher errs so much less than its pupils that its labels serve as transcripts."""
    labels, kept = more / "english/teacher.jsonl", more / "english/model-labelled.jsonl"
    if not kept.exists():
        rows = [
            {key: row[key] for key in ("audio_filepath", "offset", "duration", "text")}
            for row in senone.label(TEACHER, more / "english/untranscribed.jsonl", labels)
            if min((word["confidence"] for word in row["words"]), default=0) >= LEAST_CONFIDENCE
        ]
        kept.write_text("".join(json.dumps(row) + "\n" for row in rows))
    return kept


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("more", type=Path)
    parser.add_argument("name", choices=SETTINGS)
    options = parser.parse_args()
    logging.basicConfig(level=logging.INFO, format="%(message)s")
    data, more, name = options.data, options.more, options.name
    model = senone.train(
        [*manifests(data, SPEECH), *manifests(more, MORE_SPEECH), model_labelled(more)],
        lexicon=data / "english/cmudict.dict",
        lm=data / "english/english.arpa.gz",
        noise=[data / "noise", *manifests(more, MORE_NOISE)],
        language="en",
        recipe=RECIPES[name],
        settings=AS_IN_A_HOME | SETTINGS[name],
    )
    senone.save(
        dataclasses.replace(model, lm=smaller(model.lm, *NGRAMS[name])), MODELS / f"{name}.senone"
    )


if __name__ == "__main__":
    main()
