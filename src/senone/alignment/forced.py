"""Fits a transcript of any length to scores, though it may not be quite what was said.

Words that were not said are skipped. Speech that was not written down passes as a pause, because
a pause never scores far below the best senone.
"""

from collections.abc import Callable, Iterable, Sequence
from typing import NamedTuple

import numpy as np

from senone.base.arrays import Bools, Floats, Ints
from senone.features import FRAMES_PER_SECOND
from senone.graph.expand import expand
from senone.graph.transcript import (
    FIRST_PHONE,
    FIRST_READING,
    FIRST_WORD,
    LEAP_COST,
    NEXT_STATE,
    Entry,
    transcript_graph,
)
from senone.hmm.alignment import Alignment
from senone.hmm.phones import BEGINS_WORD, SILENCE
from senone.hmm.topology import THREE_STATE, Topology
from senone.hmm.tree import Tree
from senone.model.model import Decoding
from senone.network import Network
from senone.search import Limits, Path, Search

_BEAM = 70.0  # In the graph's nats. It also bounds how many words can be skipped at once.
_CALM_BEAM, _CALM_CONFIDENCE, _NEAR_SECONDS = LEAP_COST - 1, 0.7, 8
_GARBAGE_POINTS_PER_SECOND = 100.0
_LONG_WORDS, _GARBAGE_IF_LONG = 100, 0.48
_MOST_SKIPPED = 6
_LEAST_UNWRITTEN_SECONDS = 0.2
_EVEN_ODDS, _STEEPNESS = 0.5, 4.0


class Acoustics(NamedTuple):
    """How to read some model's scores."""

    tree: Tree
    topology: Topology
    frames_per_step: int
    scores_per_nat: float  # Of the graph's costs.
    garbage: float  # The most that a pause scores below the best senone, at a step.

    @staticmethod
    def of(
        network: Network, tree: Tree, topology: Topology, decoding: Decoding, frames_per_step: int
    ) -> Acoustics:
        scale = decoding.scores_per_point(network.nats_per_score)
        # Scores of overlapping steps count the same evidence several times.
        overlap = network.stride / frames_per_step
        garbage = _GARBAGE_POINTS_PER_SECOND * scale * network.stride / FRAMES_PER_SECOND
        return Acoustics(tree, topology, frames_per_step, scale * overlap, garbage)


class ForcedAlignment(NamedTuple):
    """`words` and `unwritten` have an entry for each phone and pause of the alignment."""

    alignment: Alignment
    words: Ints  # Which word the phone is in, or -1.
    unwritten: Bools  # A pause that holds speech.
    confidences: Floats  # Of each word of the transcript: 0 if it was skipped.
    readings: Ints  # Of each word: which of its alternatives was said.

    @property
    def confidence(self) -> float:
        """That of the worst word, and at most a half for each stretch of unwritten speech."""
        return float(self.confidences.min(initial=1) * 0.5 ** self.unwritten.sum())


def force_align(
    words: Sequence[Entry], scores: Callable[[], Iterable[Ints]], acoustics: Acoustics
) -> ForcedAlignment:
    """`scores` gives new int32 blocks of (steps, senones) each time that it is called."""
    forced = _read(*_search(words, scores(), acoustics), len(words), acoustics)
    if np.count_nonzero(forced.confidences == 0) > _MOST_SKIPPED:
        troubled = _troubled_seconds(forced)
        return _read(*_search(words, scores(), acoustics, troubled), len(words), acoustics)
    return forced


def relative_costs(confidences: Floats) -> Floats:
    """What gave each confidence: a word's acoustic cost, as a share of that of garbage."""
    costs: Floats = _EVEN_ODDS * (1 / np.maximum(confidences, 1e-9) - 1) ** (1 / _STEEPNESS)
    return costs


def _troubled_seconds(forced: ForcedAlignment) -> Bools:
    """Those near a skipped word, unwritten speech, or many words that fit badly."""
    alignment, words, unwritten, confidences, _ = forced
    seconds, spoken = alignment.starts[:, 0] // FRAMES_PER_SECOND, np.flatnonzero(words >= 0)
    length = alignment.frames // FRAMES_PER_SECOND + 1
    ends = np.r_[seconds[1:], length - 1]
    flaws = np.zeros(length)
    for start, end in zip(seconds[unwritten], ends[unwritten], strict=True):
        flaws[start : end + 1] = 1
    skips = np.diff(words[spoken], prepend=-1, append=len(confidences)) > 1
    flaws[np.r_[seconds[spoken], length - 1][skips]] = flaws[np.r_[0, seconds[spoken]][skips]] = 1
    doubts = np.bincount(seconds[spoken], _CALM_CONFIDENCE - confidences[words[spoken]], length)

    def nearby(values: Floats | Ints) -> Floats:
        sums = np.convolve(values, np.ones(2 * _NEAR_SECONDS + 1))
        return sums[_NEAR_SECONDS:-_NEAR_SECONDS]

    return (nearby(flaws) > 0) | (nearby(doubts) > 0)


def _search(
    words: Sequence[Entry],
    scores: Iterable[Ints],
    acoustics: Acoustics,
    troubled: Bools | None = None,
) -> tuple[Path, Bools]:
    """Also whether each step sounds like speech, if it were taken for a pause.

    It can leap many words in the seconds that are `troubled`. Elsewhere the beam is too narrow.
    """
    tree, topology, stride, scale, garbage = acoustics
    may_leap, frames = troubled is not None, 0
    inner_label = NEXT_STATE if topology == THREE_STATE else 0
    graph = expand(transcript_graph(words, True, may_leap), tree, topology, inner_label)
    pools = (1 << 15, 1 << 18) if may_leap else (Limits.tokens, Limits.traces)
    search = Search(graph.weigh(scale), Limits(round(_BEAM * scale), *pools))
    # Among many words, some would fit unwritten speech by chance, and lead the path astray.
    most = round(garbage * (_GARBAGE_IF_LONG if len(words) > _LONG_WORDS else 1))
    silence = tree.pause_senones
    flags = [np.zeros(0, bool)]
    for block in scores:
        top = block.max(axis=1, keepdims=True)
        flags.append((block[:, silence] < top - round(garbage)).all(axis=1))
        block[:, silence] = np.maximum(block[:, silence], top - most)
        first, frames = frames // FRAMES_PER_SECOND, frames + len(block) * stride
        is_calm = (
            troubled is not None and not troubled[first : frames // FRAMES_PER_SECOND + 1].any()
        )
        search.advance(block, _CALM_BEAM / _BEAM if is_calm else 1)
    return search.finish(), np.concatenate(flags)


def _read(path: Path, flags: Bools, word_count: int, acoustics: Acoustics) -> ForcedAlignment:
    _, topology, stride, _, garbage = acoustics
    is_phone = (path.labels >= FIRST_PHONE) & (path.labels < FIRST_READING)
    at = np.flatnonzero(is_phone & (path.steps[:-1] < path.steps[-1]))
    phones, edges = path.labels[at] - FIRST_PHONE, path.steps[np.r_[at, -1]].astype(np.int64)
    starts = edges[:-1, None] * stride + np.minimum(np.arange(len(THREE_STATE)), stride)
    if topology == THREE_STATE:
        starts = path.steps[np.minimum(at[:, None] + np.arange(len(topology)), len(is_phone))]
    owners, readings, is_unsaid = _owners(path.labels.tolist(), word_count)
    owners = owners[: len(at)]
    speech = np.diff(np.r_[0, flags.cumsum()][edges]) * stride / FRAMES_PER_SECOND
    costs = np.diff(path.acoustic_costs[np.r_[at, -1]]).astype(np.uint32) / garbage
    # Each spoken word is judged alone, and an entry of several is as good as its worst.
    spoken = np.flatnonzero(owners >= 0)
    firsts = np.flatnonzero(phones[spoken] & BEGINS_WORD)
    confidences = is_unsaid.astype(float)
    if len(firsts):
        steps, cost = (np.add.reduceat(v[spoken], firsts) for v in (np.diff(edges), costs))
        # A word that fits no better than garbage is most likely wrong.
        odds = (cost / np.maximum(steps, 1) / _EVEN_ODDS) ** _STEEPNESS
        confidences[owners[spoken[firsts]]] = 1
        np.minimum.at(confidences, owners[spoken[firsts]], 1 / (1 + odds))
    return ForcedAlignment(
        alignment=Alignment(phones, starts, int(edges[-1]) * stride),
        words=owners,
        unwritten=(owners < 0) & (speech >= _LEAST_UNWRITTEN_SECONDS),
        confidences=confidences,
        readings=readings,
    )


def _owners(labels: list[int], word_count: int) -> tuple[Ints, Ints, Bools]:
    """The entry of each phone, or -1; each entry's reading; and whether that has no words."""
    readings, is_unsaid = np.zeros(word_count, int), np.zeros(word_count, bool)
    owners, word, in_reading, previous = [], -1, False, 0
    for label in labels:
        if label >= FIRST_WORD:
            if in_reading:
                is_unsaid[word] = previous >= FIRST_READING
            word, in_reading = label - FIRST_WORD - 1, False
        elif label >= FIRST_READING:
            word, in_reading = word + 1, True
            readings[word] = label - FIRST_READING
        elif label >= FIRST_PHONE:
            word += bool((label - FIRST_PHONE) & BEGINS_WORD) and not in_reading
            owners.append(-1 if label == FIRST_PHONE + SILENCE else word)
        previous = label
    return np.array(owners, int), readings, is_unsaid
