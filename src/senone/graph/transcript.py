"""The phone graph of one transcript, for alignment."""

import math
from collections.abc import Sequence
from itertools import count

from senone.graph.phones import EPSILON, FINISH, PhoneArc, PhoneGraph
from senone.hmm import SILENCE, placed

Variants = Sequence[tuple[int, ...]]

# Labels: every phone has FIRST_PHONE plus its placed number.
NEXT_STATE = 1
FIRST_PHONE = 2


def transcript_graph(words: Sequence[Variants], pause_probability: float = 0.5) -> PhoneGraph:
    """Any pronunciation of each word, in order, with an optional pause around each."""
    arcs: list[PhoneArc] = []
    states = count(1)

    def optional_pause(source: int) -> int:
        target = next(states)
        label = FIRST_PHONE + SILENCE
        arcs.append((source, target, SILENCE, label, -math.log(pause_probability)))
        arcs.append((source, target, EPSILON, 0, -math.log1p(-pause_probability)))
        return target

    before = optional_pause(0)
    for variants in words:
        after = next(states)
        for phones in variants:
            source = before
            for position, phone in enumerate(placed(phones), 1):
                target = next(states) if position < len(phones) else after
                arcs.append((source, target, phone, FIRST_PHONE + phone, 0))
                source = target
        before = optional_pause(after)
    arcs.append((before, before, FINISH, 0, 0))
    return PhoneGraph.from_arcs(0, arcs)
