"""The flat graph that the search walks. It knows nothing of phones or HMMs."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from senone.base.arrays import Floats, Ints
from senone.base.fixedpoint import round_half_up
from senone.graph.labels import BOUNDARY_MASK, WORD_START

START, FINAL = 0, 1
NO_SENONE = -1
SENONE, TARGET, LABEL, COST = range(4)
MAX_COST = 1 << 27
_BLOCK_ARCS = 1 << 14


class SearchGraph(NamedTuple):
    """A graph with integer costs, in the units of one acoustic model's scores."""

    first_arcs: Ints
    arcs: Ints  # int32 (arcs, 4): SENONE, TARGET, LABEL, COST
    senone_count: int
    most_arcs: int  # Of either kind, from one state.


@dataclass(frozen=True)
class Graph:
    """An arc with a senone takes one step of time; an arc with NO_SENONE takes none.

    State s has the former at first_arcs[2s]..first_arcs[2s + 1], then the latter up to
    first_arcs[2s + 2]. Label 0 is no label. Costs are in nats.
    """

    first_arcs: Ints
    arcs: Ints  # int32 (arcs, 3): SENONE, TARGET, LABEL
    costs: Floats

    def __post_init__(self) -> None:
        first = self.first_arcs
        if not (
            first.ndim == 1
            and len(first) % 2 == 1
            and len(first) > 2 * FINAL + 2
            and first[0] == 0
            and (first[1:] >= first[:-1]).all()
            and self.arcs.shape == (first[-1], 3)
            and self.costs.shape == (first[-1],)
            and self.arcs[:, TARGET].min(initial=0) >= 0
            and self.arcs[:, TARGET].max(initial=0) < len(first) // 2
            and self.arcs[:, SENONE].min(initial=0) >= NO_SENONE
        ):
            raise ValueError("the graph's arcs lead outside it")

    @staticmethod
    def from_arcs(sources: Ints, arcs: Ints, costs: Floats) -> Graph:
        states = max(FINAL, int(sources.max(initial=0)), int(arcs[:, TARGET].max(initial=0))) + 1
        groups = 2 * sources + (arcs[:, SENONE] == NO_SENONE)
        order = np.argsort(groups, kind="stable")
        first_arcs = np.bincount(groups + 1, minlength=2 * states + 1).cumsum().astype(np.int32)
        return Graph(first_arcs, arcs[order].astype(np.int32), costs[order].astype(np.float32))

    def weigh(self, scores_per_nat: float, word_penalty: float = 0.0) -> SearchGraph:
        """Scale the costs to integers, after adding `word_penalty` nats for each word."""
        arcs = np.empty((len(self.arcs), 4), np.int32)
        for start in range(0, len(arcs), _BLOCK_ARCS):
            block = slice(start, start + _BLOCK_ARCS)
            arcs[block, :COST] = self.arcs[block]
            starts_word = self.arcs[block, LABEL] & BOUNDARY_MASK == WORD_START
            nats = self.costs[block] + starts_word * np.float32(word_penalty)
            costs = np.clip(nats * np.float32(scores_per_nat), -MAX_COST, MAX_COST)
            arcs[block, COST] = round_half_up(costs)
        senones, most_arcs = arcs[:, SENONE].max(initial=0) + 1, np.diff(self.first_arcs).max()
        return SearchGraph(self.first_arcs, arcs, int(senones), int(most_arcs))
