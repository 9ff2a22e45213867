"""Random graphs and scores, and their best path."""

import numpy as np

from senone.graph.arcs import FINAL, NO_SENONE, START, Graph
from senone.search import best_path

SENONES = 6


def random_graph(rng, states=12):
    """Epsilon arcs lead only to higher states or the final one, so they form no cycle."""
    arcs = [
        (s, rng.integers(SENONES), rng.integers(2, states), 0) for s in range(states) if s != FINAL
    ]
    for _ in range(4 * states):
        source, target = sorted(rng.choice(np.arange(2, states), 2, replace=False))
        senone = NO_SENONE if rng.random() < 0.3 else rng.integers(SENONES)
        if senone != NO_SENONE and rng.random() < 0.5:
            source, target = target, source
        arcs.append((source, senone, target, rng.integers(0, 3) * rng.integers(1, 50)))
    arcs += [(START, NO_SENONE, 2, 7), *((s, NO_SENONE, FINAL, 0) for s in range(2, states, 2))]
    table = np.array(arcs)
    costs = rng.integers(-2000, 20000, len(arcs)).astype(float)
    return Graph.from_arcs(table[:, 0], table[:, 1:], costs), list(zip(arcs, costs, strict=True))


def decode(graph, limits, chunks):
    path = best_path(graph.weigh(1), limits, chunks)
    return path.cost, list(zip(path.labels.tolist(), path.steps.tolist(), strict=False))


def random_scores(rng, steps):
    return rng.integers(-50000, 50000, (steps, SENONES)).astype(np.int32)
