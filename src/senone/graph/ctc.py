"""Expands a graph of letters for a CTC model, whose senones are its letters and a blank."""

import numpy as np

from senone.base.arrays import Ints
from senone.graph.arcs import FINAL, NO_SENONE, START, Graph
from senone.graph.phones import FINISH, PhoneGraph
from senone.hmm.phones import ENDS_WORD, PLACE_BITS, SILENCE


def expand_ctc(graph: PhoneGraph, senones: Ints, blank: int, space: int) -> Graph:
    """`senones` has one for each phone. A pause is blanks, and a word ends with `space`.

    A letter that follows itself needs a blank between; so each phone-graph state has a twin, the
    state after a letter with no blank yet, which lacks the arcs for that same letter.
    """
    offset = FINAL + 1
    count = offset + int(max(graph.sources.max(), graph.targets.max())) + 1
    rows: list[tuple[int, int, int, int, float]] = [(START, NO_SENONE, graph.start + offset, 0, 0)]
    firsts = np.searchsorted(graph.sources, np.arange(count - offset + 1)).tolist()
    columns = graph.targets, graph.phones, graph.labels, graph.costs
    arcs = list(zip(*(column.tolist() for column in columns), strict=True))
    senone_of = senones.tolist()
    states: dict[tuple[int, int, str], int] = {}
    waiting: list[tuple[int, int, str]] = []

    def state_for(place: int, senone: int, kind: str) -> int:
        if (place, senone, kind) not in states:
            states[place, senone, kind] = count + len(states)
            waiting.append((place, senone, kind))
        return states[place, senone, kind]

    def leave(source: int, place: int, barred: int) -> None:
        for target, phone, label, cost in arcs[firsts[place] : firsts[place + 1]]:
            if phone == FINISH:
                rows.append((source, NO_SENONE, FINAL, label, cost))
            elif phone < 0:
                onward = target + offset if barred < 0 else state_for(target, barred, "between")
                rows.append((source, NO_SENONE, onward, label, cost))
            elif phone == SILENCE:
                rows.append((source, blank, state_for(target, blank, "blanks"), label, cost))
            elif (senone := senone_of[phone >> PLACE_BITS]) != barred:
                kind = "last letter" if phone & ENDS_WORD else "letter"
                rows.append((source, senone, state_for(target, senone, kind), label, cost))

    for place in range(count - offset):
        leave(place + offset, place, NO_SENONE)
    while waiting:
        place, senone, kind = key = waiting.pop()
        state = states[key]
        if kind != "between":
            rows.append((state, senone, state, 0, 0))
        if kind in ("letter", "between"):
            leave(state, place, senone)
        if kind == "letter":
            rows.append((state, blank, state_for(place, blank, "blanks"), 0, 0))
        elif kind == "last letter":
            rows.append((state, blank, state_for(place, blank, "last blanks"), 0, 0))
        if kind.startswith("last"):
            rows.append((state, space, state_for(place, space, "blanks"), 0, 0))
        elif kind == "blanks":
            rows.append((state, NO_SENONE, place + offset, 0, 0))
            if senone == space:
                rows.append((state, blank, state_for(place, blank, "blanks"), 0, 0))
    table = np.array(rows)
    return Graph.from_arcs(table[:, 0].astype(int), table[:, 1:4].astype(int), table[:, 4])
