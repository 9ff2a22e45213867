"""Aligns a corpus from nothing: monophone GMMs from a flat start, then triphone GMMs."""

from collections.abc import Callable, Iterator, Sequence

import numpy as np

from senone.alignment.forced import Acoustics, ForcedAlignment, force_align
from senone.base.arrays import Floats, Ints
from senone.features import FRAMES_PER_SECOND
from senone.graph.arcs import NO_SENONE, SENONE
from senone.graph.expand import expand
from senone.graph.transcript import (
    FIRST_PHONE,
    FIRST_READING,
    NEXT_STATE,
    transcript_graph,
    usual_phones,
)
from senone.hmm.alignment import Alignment
from senone.hmm.phones import SILENCE
from senone.hmm.topology import THREE_STATE
from senone.hmm.tree import Tree
from senone.search import Limits, best_path
from senone.training.data.dataset import Recording, is_syllabic, seconds_of
from senone.training.data.segment import is_long
from senone.training.distributed import Workers
from senone.training.gmm.coldstart import rough_pieces
from senone.training.gmm.gmm import Mixtures
from senone.training.gmm.mfcc import Cepstra, is_loud
from senone.training.gmm.tree import grow_tree

# Gaussians per senone in each round.
_MONOPHONE_ROUNDS = (1, 1, 1, 1, 2, 2, 2, 4, 4, 4, 6, 6)
_TRIPHONE_ROUNDS = (4, 6, 8)
_MONOPHONE_SECONDS, _TRIPHONE_SECONDS = 30 * 60, 120 * 60
_LEAST_TRIPHONE_SHARE = 0.1
_SENTENCE_FRAMES = 4 * FRAMES_PER_SECOND
_FRAMES_PER_SENONE = 600
_SCORES_PER_NAT = 16
_BEAMS = (200, 2000)  # In nats. The second is for when the first loses the end.
_PAUSE_WEIGHT = 10
_GARBAGE_NATS = 12
_LEAST_SHORT_SECONDS = 5 * 60
_BLOCK_FRAMES = 1000
_STATES = len(THREE_STATE)


def align_corpus(
    recordings: Sequence[Recording],
    phone_count: int,
    cepstra: Cepstra,
    rng: np.random.Generator,
    workers: Workers,
) -> list[Alignment | None]:
    """None for a recording that its transcript cannot be fitted to."""
    tree = Tree.monophone(phone_count, _STATES)
    mixtures = _monophones(recordings, tree, cepstra, rng, workers)
    seconds = min(_LEAST_TRIPHONE_SHARE * seconds_of(recordings), 3 * _TRIPHONE_SECONDS)
    sample = _sample(recordings, max(seconds, _TRIPHONE_SECONDS), rng)
    features = [cepstra(recording) for recording in sample]
    alignments = _Aligners(sample, features, tree)(mixtures, workers)
    aligned = [(f, a) for f, a in zip(features, alignments, strict=True) if a]
    if not aligned:
        return [None] * len(recordings)
    senones = sum(map(len, features)) // _FRAMES_PER_SENONE
    if not is_syllabic(recordings, phone_count):
        tree = grow_tree(aligned, phone_count, THREE_STATE, 1, senones)
    mixtures = _refit(None, tree, features, alignments, [1, 2, 2])
    aligners = _Aligners(sample, features, tree)
    for components in workers.track(_TRIPHONE_ROUNDS, "Triphones", len(_TRIPHONE_ROUNDS)):
        alignments = aligners(mixtures, workers)
        mixtures = _refit(mixtures, tree, features, alignments, [components] * 2)
    return workers.map(
        lambda recording: (aligners.built.get(id(recording)) or _Aligner(recording, tree))(
            mixtures, cepstra(recording)
        ),
        recordings,
        "Aligning",
    )


def monophone_aligner(
    recordings: Sequence[Recording],
    phone_count: int,
    cepstra: Cepstra,
    rng: np.random.Generator,
    workers: Workers,
) -> Callable[[Recording], ForcedAlignment]:
    """Monophones, trained on the short recordings, and on rough pieces if those are too few."""
    short = [recording for recording in recordings if not is_long(recording)]
    long = [*filter(is_long, recordings)]
    if long and seconds_of(r for r in short if r.words) < _LEAST_SHORT_SECONDS:
        short += workers.group.broadcast(rough_pieces(long, phone_count, cepstra, workers.track))
    tree = Tree.monophone(phone_count, _STATES)
    mixtures = _monophones(short, tree, cepstra, rng, workers)
    acoustics = Acoustics(
        tree, THREE_STATE, 1, _SCORES_PER_NAT * _PAUSE_WEIGHT, _SCORES_PER_NAT * _GARBAGE_NATS
    )
    senones = np.arange(tree.senone_count)
    return lambda recording: force_align(
        recording.variants, lambda: _scores(mixtures, cepstra(recording), senones), acoustics
    )


def _monophones(
    recordings: Sequence[Recording],
    tree: Tree,
    cepstra: Cepstra,
    rng: np.random.Generator,
    workers: Workers,
) -> Mixtures:
    sample = _sample(recordings, _MONOPHONE_SECONDS, rng)
    features = [cepstra(recording) for recording in sample]
    guess = np.concatenate([*map(_first_guess, sample, features, strict=True)])
    mixtures = Mixtures.estimate(np.concatenate(features), guess, tree.senone_count, 1, None)
    rounds = workers.track(_MONOPHONE_ROUNDS, "Monophones", len(_MONOPHONE_ROUNDS))
    aligners = _Aligners(sample, features, tree)
    for components in rounds:
        alignments = aligners(mixtures, workers)
        mixtures = _refit(mixtures, tree, features, alignments, [components])
    return mixtures


def _sample(
    recordings: Sequence[Recording], seconds: float, rng: np.random.Generator
) -> list[Recording]:
    """About `seconds` of the corpus, favouring short recordings: they align more surely.

    Single words are not favoured over sentences, since a few may be said thousands of times.
    """
    if seconds_of(recordings) <= seconds:
        return list(recordings)
    lengths = np.array([len(recording.frames) for recording in recordings])
    order = np.argsort(np.maximum(lengths, _SENTENCE_FRAMES) * rng.random(len(lengths)))
    count = np.searchsorted(lengths[order].cumsum(), seconds * FRAMES_PER_SECOND) + 1
    return [recordings[index] for index in np.sort(order[:count])]


def _first_guess(recording: Recording, features: Floats) -> Ints:
    """Monophone senones: silence on the quiet frames, and the transcript evenly on the others."""
    labels = SILENCE * _STATES + np.arange(len(features)) % _STATES
    phones = np.array([phone for entry in recording.variants for phone in usual_phones(entry)], int)
    if len(phones):
        loud = np.flatnonzero(is_loud(features))
        states = (phones[:, None] * _STATES + np.arange(_STATES)).ravel()
        labels[loud] = states[np.arange(len(loud)) * len(states) // len(loud)]
    return labels


def _refit(
    mixtures: Mixtures | None,
    tree: Tree,
    features: Sequence[Floats],
    alignments: Sequence[Alignment | None],
    rounds: Sequence[int],
) -> Mixtures:
    frames, labels = [], []
    for utterance, alignment in zip(features, alignments, strict=True):
        if alignment:
            lengths = alignment.part_lengths(THREE_STATE, 1).ravel()
            labels.append(tree.senones(*alignment.triphones()).ravel().repeat(lengths))
            frames.append(utterance)
    if frames:
        joined = np.concatenate(frames), np.concatenate(labels)
        for components in rounds:
            mixtures = Mixtures.estimate(*joined, tree.senone_count, components, mixtures)
    assert mixtures is not None
    return mixtures


def _scores(mixtures: Mixtures, features: Floats, senones: Ints) -> Iterator[Ints]:
    for start in range(0, len(features), _BLOCK_FRAMES):
        nats = mixtures.log_likelihoods(features[start : start + _BLOCK_FRAMES], senones)
        yield (np.maximum(nats, -1e6) * _SCORES_PER_NAT).astype(np.int32)


class _Aligner:
    """One transcript's graph, renumbered so that only its own senones need scoring."""

    def __init__(self, recording: Recording, tree: Tree) -> None:
        graph = expand(transcript_graph(recording.variants), tree, THREE_STATE, NEXT_STATE)
        heard = graph.arcs[:, SENONE] != NO_SENONE
        self._senones, graph.arcs[heard, SENONE] = np.unique(graph.arcs[heard, SENONE], False, True)
        self._graph = graph.weigh(_SCORES_PER_NAT * _PAUSE_WEIGHT)

    def __call__(self, mixtures: Mixtures, features: Floats) -> Alignment | None:
        for beam in _BEAMS:
            scores = _scores(mixtures, features, self._senones)
            path = best_path(self._graph, Limits(beam * _SCORES_PER_NAT), scores)
            if path.complete:
                states = np.flatnonzero(path.labels < FIRST_READING).reshape(-1, _STATES)
                phones = path.labels[states[:, 0]] - FIRST_PHONE
                return Alignment(phones, path.steps[states], len(features))
        return None


class _Aligners:
    """Aligns a sample again and again. Each process builds the graphs of its own part, once."""

    def __init__(self, sample: Sequence[Recording], features: Sequence[Floats], tree: Tree) -> None:
        self._items, self._tree = list(zip(sample, features, strict=True)), tree
        self.built: dict[int, _Aligner] = {}

    def __call__(self, mixtures: Mixtures, workers: Workers) -> list[Alignment | None]:
        def align(item: tuple[Recording, Floats]) -> Alignment | None:
            recording, features = item
            if id(recording) not in self.built:
                self.built[id(recording)] = _Aligner(recording, self._tree)
            return self.built[id(recording)](mixtures, features)

        return workers.map(align, self._items)
