"""Graphs over phones, before context and HMM states are added."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from senone.base.arrays import Floats, Ints

EPSILON = -1
FINISH = -2  # The phone on the arcs into the final state, which carry the cost of ending.

# Source, target, phone, label, cost.
PhoneArc = tuple[int, int, int, int, float]


@dataclass(frozen=True)
class PhoneGraph:
    """An entry per arc, sorted by source. Phones are placed. The graph starts in state `start`."""

    start: int
    sources: Ints
    targets: Ints
    phones: Ints
    labels: Ints
    costs: Floats

    @staticmethod
    def from_arcs(start: int, arcs: Sequence[PhoneArc]) -> PhoneGraph:
        """The target of a FINISH arc is ignored."""
        table = np.array(arcs, np.float64).reshape(-1, 5)
        table = table[np.argsort(table[:, 0], kind="stable")]
        sources, targets, phones, labels = table[:, :4].T.astype(np.int32, order="C")
        return PhoneGraph(start, sources, targets, phones, labels, table[:, 4].astype(np.float32))
