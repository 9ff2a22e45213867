"""Grows the tree that ties triphone states into senones (Young, Odell and Woodland, 1994).

The questions are clusters of phones that sound alike in this corpus, so any phone set works.
"""

import heapq
from collections.abc import Iterable
from typing import NamedTuple

import numpy as np

from senone.base.arrays import Bools, Floats, Ints
from senone.hmm.alignment import Alignment
from senone.hmm.phones import PLACE_BITS, SILENCE
from senone.hmm.topology import Topology, part_count, topology_for
from senone.hmm.tree import ASPECTS, Tree, contexts_of
from senone.training.data.dataset import AlignedCorpus, is_syllabic, recordings_of
from senone.training.distributed import ProcessGroup
from senone.training.gmm.mfcc import Cepstra, gaussians, moments, variance_floor
from senone.training.recipe import Recipe

_LEAST_FRAMES = 50
_MERGE_EVERY = 500
_PHONE, _PART = 4, 5  # Columns of a context, after the ASPECTS.


class _Split(NamedTuple):
    loss: float  # Negative: the best split sorts first.
    link: int  # Where, in the flat list of links, the leaf hangs.
    aspect: int
    question: int
    members: Ints


def build_tree(
    aligned: AlignedCorpus, phone_count: int, recipe: Recipe, group: ProcessGroup
) -> Tree:
    """The tree whose senones the network will score."""
    recordings, stride = recordings_of(aligned), recipe.network.stride
    cepstra = Cepstra(recordings)
    features = ((cepstra(recording), alignment) for recording, alignment in aligned)
    senones = 0 if is_syllabic(recordings, phone_count) else int(recipe.tree.senones)
    return group.broadcast(grow_tree(features, phone_count, topology_for(stride), stride, senones))


def grow_tree(
    aligned: Iterable[tuple[Floats, Alignment]],
    phone_count: int,
    topology: Topology,
    stride: int,
    senones: int,
) -> Tree:
    """Split the leaf that gains most likelihood until there are `senones`, or too few frames."""
    parts = part_count(topology)
    if senones <= phone_count * parts:
        return Tree.monophone(phone_count, parts)
    contexts, sums = _statistics(aligned, topology, stride)
    floor = variance_floor(sums.sum(axis=0))
    questions = _questions(contexts, sums, phone_count, floor)
    links: list[int | None] = [None] * (phone_count * parts)  # The roots, then two for each node.
    asked: list[tuple[int, int]] = []
    candidates: list[_Split] = []

    def consider(link: int, members: Ints) -> None:
        splits = [
            _Split(loss, link, aspect, question, members)
            for aspect in ASPECTS
            for loss, question in _best(contexts[members, aspect], sums[members], questions, floor)
        ]
        if splits:
            heapq.heappush(candidates, min(splits))

    roots = contexts[:, _PHONE] * parts + contexts[:, _PART]
    for root in np.unique(roots[contexts[:, _PHONE] != SILENCE]).tolist():
        consider(root, np.flatnonzero(roots == root))
    while candidates and phone_count * parts + len(asked) < senones:
        _, link, aspect, question, members = heapq.heappop(candidates)
        links[link] = len(asked)
        asked.append((aspect, question))
        yes = questions[question, contexts[members, aspect]]
        for branch in (members[~yes], members[yes]):
            consider(len(links), branch)
            links.append(None)
    leaves = iter(range(len(links)))
    flat = np.array([~next(leaves) if link is None else link for link in links], np.int32)
    nodes = np.hstack((np.reshape(asked, (-1, 2)), flat[phone_count * parts :].reshape(-1, 2)))
    nodes = nodes.astype(np.int32)
    used, nodes[:, 1] = np.unique(nodes[:, 1], return_inverse=True)
    return Tree(flat[: phone_count * parts].reshape(-1, parts), nodes, questions[used])


def _statistics(
    aligned: Iterable[tuple[Floats, Alignment]], topology: Topology, stride: int
) -> tuple[Ints, Floats]:
    """Each distinct context, phone and part, and the summed moments of its frames."""
    contexts: list[Ints] = []
    sums: list[Floats] = []

    def merge() -> None:
        distinct, groups = np.unique(np.concatenate(contexts), axis=0, return_inverse=True)
        sums[:] = [_sum_by(groups.ravel(), np.concatenate(sums), len(distinct))]
        contexts[:] = [distinct]

    for features, alignment in aligned:
        lengths = alignment.part_lengths(topology, stride)
        left, phones, right = alignment.triphones()
        at, part = np.nonzero(lengths)
        aspects = contexts_of(left, phones, right)[:, at]
        contexts.append(np.vstack((aspects, phones[at] >> PLACE_BITS, part)).T)
        starts = np.cumsum(lengths[at, part]) - lengths[at, part]
        sums.append(np.add.reduceat(moments(features), starts))
        if len(sums) > _MERGE_EVERY:
            merge()
    merge()
    return contexts[0], sums[0]


def _sum_by(groups: Ints, rows: Floats, count: int) -> Floats:
    cells = groups[:, None] * rows.shape[1] + np.arange(rows.shape[1])
    totals = np.bincount(cells.ravel(), rows.ravel(), count * rows.shape[1])
    return totals.astype(np.float64).reshape(count, rows.shape[1])


def _log_likelihood(sums: Floats, floor: Floats) -> Floats:
    """Of frames under their own Gaussian, less a constant per frame."""
    counts, _, variances = gaussians(sums, floor)
    logs: Floats = -0.5 * counts * np.log(variances).sum(axis=-1)
    return logs


def _best(phones: Ints, sums: Floats, questions: Bools, floor: Floats) -> list[tuple[float, int]]:
    """The loss and number of the best question about `phones`, if any is worth asking."""
    present, groups = np.unique(phones, return_inverse=True)
    total = sums.sum(axis=0)
    yes = questions[:, present] @ _sum_by(groups, sums, len(present))
    allowed = np.flatnonzero(np.minimum(yes[:, 0], total[0] - yes[:, 0]) >= _LEAST_FRAMES)
    if not len(allowed):
        return []
    after = _log_likelihood(yes[allowed], floor) + _log_likelihood(total - yes[allowed], floor)
    return [(float(_log_likelihood(total, floor) - after.max()), int(allowed[after.argmax()]))]


def _questions(contexts: Ints, sums: Floats, phone_count: int, floor: Floats) -> Bools:
    """Single phones, and every cluster from merging them by how each of their parts sounds."""
    questions = [np.eye(phone_count, dtype=bool)]
    for part in np.unique(contexts[:, _PART]):
        is_part = contexts[:, _PART] == part
        questions.append(
            _cluster(_sum_by(contexts[is_part, _PHONE], sums[is_part], phone_count), floor)
        )
    return np.unique(np.concatenate(questions), axis=0)


def _cluster(sums: Floats, floor: Floats) -> Bools:
    # With equal weights, rare phones join those that they resemble, and not each other.
    sums = sums / np.maximum(sums[:, :1], 1)
    members = np.eye(len(sums), dtype=bool)
    alive = np.ones(len(sums), bool)
    alone = _log_likelihood(sums, floor)

    def losses_with(one: int) -> Floats:
        losses = np.where(
            alive, alone + alone[one] - _log_likelihood(sums + sums[one], floor), np.inf
        )
        losses[one] = np.inf
        return losses

    losses = np.array([losses_with(phone) for phone in range(len(sums))])
    clusters = np.zeros((max(len(sums) - 2, 0), len(sums)), bool)
    for cluster in clusters:
        kept, gone = divmod(int(losses.argmin()), len(sums))
        sums[kept] += sums[gone]
        cluster[:] = members[kept] = members[kept] | members[gone]
        alone[kept], alive[gone] = _log_likelihood(sums[kept], floor), False
        losses[gone] = losses[:, gone] = np.inf
        losses[kept] = losses[:, kept] = losses_with(kept)
    return clusters
