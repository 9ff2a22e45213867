import numpy as np
import pytest
from helpers.kernel_check import random_chunks
from helpers.searching import SENONES, decode, random_graph, random_scores

from senone.graph.arcs import FINAL, NO_SENONE, START, Graph
from senone.search import Limits, Search

WIDE = 1 << 26


def viterbi(arcs, scores):
    """The cost of the best complete path, and its (label, time)s."""

    def follow(sources, paths, step):
        for (source, senone, target, label), cost in arcs:
            if source in sources and (senone == NO_SENONE) == (sources is paths):
                total = sources[source][0] + cost
                total += 0 if senone == NO_SENONE else scores[step].max() - scores[step, senone]
                if target not in paths or total < paths[target][0]:
                    paths[target] = total, sources[source][1] + [(label, step)] * bool(label)

    paths = {START: (0, [])}
    for step in range(len(scores) + 1):
        for _ in range(12):
            follow(paths, paths, step)
        if step < len(scores):
            follow(paths, paths := {}, step)
    return paths[FINAL]


@pytest.mark.parametrize("seed", range(30))
def test_a_wide_beam_finds_the_best_path_in_any_chunks(seed):
    rng = np.random.default_rng(seed)
    graph, arcs = random_graph(rng)
    scores = random_scores(rng, rng.integers(0, 25))
    assert decode(graph, Limits(WIDE), random_chunks(scores, rng, 6)) == viterbi(arcs, scores)


@pytest.mark.parametrize("seed", range(10))
def test_collecting_traces_does_not_change_the_path(seed):
    rng = np.random.default_rng(seed)
    graph, _ = random_graph(rng)
    scores = random_scores(rng, 3000)
    roomy = decode(graph, Limits(WIDE, 64, 1 << 20), [scores])
    assert len(roomy[1]) > 512
    assert decode(graph, Limits(WIDE, 64, 512), random_chunks(scores, rng, 500)) == roomy


def test_slots_are_renumbered_without_changing_the_path():
    rng = np.random.default_rng(0)
    graph, scores = random_graph(rng)[0], random_scores(rng, 2500)
    few, many = (decode(graph, Limits(WIDE, size, 1 << 22), [scores]) for size in (64, 1 << 20))
    assert few == many


def test_a_state_with_more_arcs_than_a_batch_holds():
    rng = np.random.default_rng(0)
    fan = [(START, rng.integers(SENONES), target, target) for target in range(2, 3000)]
    arcs = fan + [(target, NO_SENONE, FINAL, 0) for target in range(2, 3000)]
    table, costs = np.array(arcs), rng.permutation(len(arcs)).astype(float)
    graph, scores = Graph.from_arcs(table[:, 0], table[:, 1:], costs), random_scores(rng, 1)
    assert decode(graph, Limits(WIDE), [scores]) == viterbi(
        [*zip(arcs, costs, strict=True)], scores
    )


def test_endless_input_overflows_nothing():
    loop = Graph.from_arcs(np.array([0, 0]), np.array([[0, 0, 0], [-1, FINAL, 0]]), np.zeros(2))
    scores = np.tile(np.array([0, 1 << 24], np.int32), (100_000, 1))
    assert decode(loop, Limits(100), [scores])[0] == 100_000 << 24


@pytest.mark.parametrize("tokens", [1, 2, 5, 16])
@pytest.mark.parametrize("tied", [False, True])
def test_full_pools_narrow_the_beam_the_same_way_in_any_chunks(tokens, tied):
    rng = np.random.default_rng(tokens)
    graph, _ = random_graph(rng, 60)
    scores = random_scores(rng, 400) * (not tied)
    graph.costs[:] *= not tied
    limits = Limits(WIDE, tokens, 4 * tokens)
    cost, labels = decode(graph, limits, [scores])
    assert decode(graph, limits, random_chunks(scores, rng, 9)) == (cost, labels)
    assert [step for _, step in labels] == sorted(step for _, step in labels)


def test_paths_that_never_merge_lose_the_worse_one():
    arcs = np.array([[0, 2, 0], [1, 3, 0], [0, 2, 5], [1, 3, 6]])
    graph = Graph.from_arcs(np.array([0, 0, 2, 3]), arcs, np.zeros(4))
    scores = np.tile(np.array([0, 1], np.int32), (1000, 1))
    assert decode(graph, Limits(WIDE, 8, 32), [scores])[1] == [(6, step) for step in range(1, 1000)]


def test_a_path_that_cannot_finish_says_so():
    graph = Graph.from_arcs(np.array([0, 2]), np.array([[0, 2, 9], [0, FINAL, 0]]), np.zeros(2))
    search = Search(graph.weigh(1), Limits(10))
    search.advance(np.zeros((1, 1), np.int32))
    assert (search.finish().labels.tolist(), search.finish().complete) == ([9], False)


def test_indices_are_checked_before_the_kernel():
    graph, _ = random_graph(np.random.default_rng(0))
    with pytest.raises(ValueError, match="senones"):
        Search(graph.weigh(1), Limits(10)).advance(np.zeros((1, 2), np.int32))
    with pytest.raises(ValueError, match="outside"):
        Graph(graph.first_arcs, graph.arcs + np.array([0, 100, 0]), graph.costs)
