"""Small random inputs, and plain implementations to compare against."""

import json

import numpy as np
import soundfile

from senone.audio.clips import Clip
from senone.hmm.phones import SILENCE
from senone.hmm.tree import Tree


def read_samples(clip, rate=16000):
    with (clip if isinstance(clip, Clip) else Clip(clip)).read(rate) as (_, blocks):
        return np.concatenate([np.zeros(0, np.int16), *blocks])


def write_corpus(folder, utterances, rate=16000, speakers=True):
    """Copy utterances to WAV files, and return their manifest."""
    folder.mkdir(parents=True, exist_ok=True)
    rows = []
    for index, utterance in enumerate(utterances):
        soundfile.write(folder / f"{index}.wav", read_samples(utterance.clip, rate), rate)
        speaker = {"speaker": utterance.speaker} if speakers else {}
        rows.append({"audio_filepath": f"{index}.wav", "text": utterance.text, **speaker})
    manifest = folder / "corpus.jsonl"
    manifest.write_text("".join(json.dumps(row) + "\n" for row in rows))
    return manifest


def random_tree(rng, phones, parts, splits):
    links = [None] * (phones * parts)
    asked = []
    for _ in range(splits):
        leaves = [at for at, link in enumerate(links) if link is None and at // parts != SILENCE]
        links[rng.choice(leaves)] = len(asked)
        asked.append((rng.integers(4), len(asked)))
        links += [None, None]
    numbers = iter(rng.permutation(phones * parts + splits))
    flat = np.array([~next(numbers) if link is None else link for link in links], np.int32)
    nodes = np.hstack((np.reshape(asked, (-1, 2)), flat[phones * parts :].reshape(-1, 2)))
    questions = rng.random((splits, phones)) < 0.5
    return Tree(flat[: phones * parts].reshape(-1, parts), nodes.astype(np.int32), questions)


def sentence_cost(lm, words):
    """In nats, by the textbook back-off recursion."""
    table, cost = lm.table(), 0.0
    tokens = (0, *map(lm.vocabulary.index, words), 1)
    for end in range(2, len(tokens) + 1):
        gram = tokens[max(0, end - len(lm.orders)) : end]
        while gram not in table:
            cost += table.get(gram[:-1], (0, 0))[1]
            gram = gram[1:]
        cost += table[gram][0]
    return cost


def blobs(seed, utterances=30):
    """Runs of four labels, in features of very different scales."""
    rng = np.random.default_rng(seed)
    centres = np.random.default_rng(99).normal(0, 1.5, (4, 8))
    labels = [rng.integers(0, 4, 12).repeat(9) for _ in range(utterances)]
    return [
        (centres[own] + rng.normal(size=(len(own), 8))) * 10.0 ** np.arange(-4, 4) for own in labels
    ], labels


def make(root, files):
    """Each file's content is text, bytes, an array of samples, or None for two seconds of noise."""
    for name, content in files.items():
        (root / name).parent.mkdir(parents=True, exist_ok=True)
        if isinstance(content, str | bytes):
            (root / name).write_bytes(content if isinstance(content, bytes) else content.encode())
        else:
            noise = np.random.default_rng(0).normal(0, 0.1, 32000)
            soundfile.write(root / name, noise if content is None else content, 16000, format="WAV")
    return root


def json_lines(*rows):
    return "".join(json.dumps(row) + "\n" for row in rows)
