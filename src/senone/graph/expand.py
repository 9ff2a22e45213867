"""Expands a phone graph with triphone context and HMM states, as joins on whole arrays.

A phone's senones depend on the phone after it, so the expansion runs one phone behind. A
*junction* is a phone-graph state, the phone that led to it (not yet spoken) and the one before.
From a junction, the arcs that leave the state are grouped by the senones that they give the
pending phone. Each group gets one HMM, and each arc in it leads from that HMM to a new junction.
"""

from typing import NamedTuple

import numpy as np

from senone.base.arrays import Bools, Floats, Ints
from senone.graph.arcs import FINAL, LABEL, NO_SENONE, SENONE, START, TARGET, Graph
from senone.graph.phones import EPSILON, FINISH, PhoneGraph
from senone.hmm.phones import PLACE_BITS, SILENCE
from senone.hmm.topology import NO_LOOP, Topology
from senone.hmm.tree import Tree

_MAX_COPIED_ARCS = 3


class _Arcs(NamedTuple):
    sources: Ints
    arcs: Ints
    costs: Floats

    @staticmethod
    def of(
        sources: Ints, senones: Ints | int, targets: Ints, labels: Ints | int, costs: Floats | float
    ) -> _Arcs:
        arcs = np.empty((len(sources), 3), np.int32)
        arcs[:, SENONE], arcs[:, TARGET], arcs[:, LABEL] = senones, targets, labels
        return _Arcs(sources.astype(np.int32), arcs, np.full(len(sources), costs, np.float32))

    @staticmethod
    def join(parts: list[_Arcs]) -> _Arcs:
        return _Arcs(*map(np.concatenate, zip(*parts, strict=True)))

    def select(self, which: Ints | Bools) -> _Arcs:
        return _Arcs(self.sources[which], self.arcs[which], self.costs[which])


def expand(graph: PhoneGraph, tree: Tree, topology: Topology, inner_label: int = 0) -> Graph:
    """Each label is passed at the moment its phone starts, and `inner_label` between states."""
    build = _with_context if len(tree.nodes) else _without_context
    return Graph.from_arcs(*_bypass_epsilons(_Arcs.join(build(graph, tree, topology, inner_label))))


def _with_context(
    graph: PhoneGraph, tree: Tree, topology: Topology, inner_label: int
) -> list[_Arcs]:
    junctions = _Junctions(graph, len(tree.roots))
    junction, arc = _leaving(graph, junctions.states, graph.phones != EPSILON)
    right = np.maximum(graph.phones[arc], SILENCE) >> PLACE_BITS
    senones, hmm = _hmms(tree, junctions, junction, right)
    order = np.argsort(junction * len(senones) + hmm, kind="stable")
    junction, arc, hmm = junction[order], arc[order], hmm[order]
    is_first = np.r_[True, (junction[1:] != junction[:-1]) | (hmm[1:] != hmm[:-1])]
    firsts, group = np.flatnonzero(is_first), np.cumsum(is_first) - 1
    senones = senones[hmm[firsts]]
    # Charging a group's cheapest arc on entry lets the search prune earlier.
    cheapest = np.minimum.reduceat(graph.costs[arc], firsts)
    # A sum of random tags identifies a group's set of arcs.
    tags = np.random.default_rng(0).integers(0, 1 << 63, len(graph.phones))
    future = np.unique(np.add.reduceat(tags[arc], firsts), return_inverse=True)[1]
    chains = _chains(senones, future, topology, junctions.end, inner_label)

    exits = np.isin(group, chains.distinct)
    by, own = arc[exits], group[exits]
    targets = junctions.after_phone(by, junctions.pending[junction[exits]])
    costs = graph.costs[by] - cheapest[own]
    before, skip = _leaving(graph, junctions.states, graph.phones == EPSILON)
    after = junctions.after_epsilon(before, skip)
    return [
        _Arcs.of(np.array([START]), NO_SENONE, junctions.first, 0, 0),
        _Arcs.of(junctions.numbers[junction[firsts]], chains.entry, chains.first, 0, cheapest),
        chains.arcs,
        _Arcs.of(chains.last[own], NO_SENONE, targets, graph.labels[by], costs),
        _Arcs.of(
            junctions.numbers[before], NO_SENONE, after, graph.labels[skip], graph.costs[skip]
        ),
    ]


def _without_context(
    graph: PhoneGraph, tree: Tree, topology: Topology, inner_label: int
) -> list[_Arcs]:
    """An HMM for each arc. Junctions would multiply by the square of a large alphabet's size."""
    spoken, offset = graph.phones >= 0, FINAL + 1
    sources = graph.sources + offset
    targets = np.where(graph.phones == FINISH, FINAL, graph.targets + offset)
    phones, ends = graph.phones[spoken], targets[spoken].astype(np.int64)
    senones = tree.senones(np.zeros_like(phones), phones, np.zeros_like(phones))
    chains = _chains(
        senones, ends, topology, int(max(sources.max(), targets.max())) + 1, inner_label
    )
    direct = _Arcs.of(sources, NO_SENONE, targets, graph.labels, graph.costs)
    direct.arcs[spoken, SENONE], direct.arcs[spoken, TARGET] = chains.entry, chains.first
    return [
        _Arcs.of(np.array([START]), NO_SENONE, np.array([graph.start + offset]), 0, 0),
        direct,
        chains.arcs,
        _Arcs.of(chains.last[chains.distinct], NO_SENONE, ends[chains.distinct], 0, 0),
    ]


class _Chains(NamedTuple):
    """HMMs: the arcs inside them, and each one's entry senone, first state and last state."""

    arcs: _Arcs
    entry: Ints
    first: Ints
    last: Ints
    distinct: Ints  # One HMM for each last state.


def _chains(senones: Ints, future: Ints, topology: Topology, count: int, label: int) -> _Chains:
    """An HMM for each row of `senones`, with states numbered from `count`.

    Those with the same `future` share their states from the point where the same senones remain.
    """
    parts, states, distinct = [], list[Ints](), list[Ints]()
    for index in reversed(range(len(topology))):
        loop = np.where(
            topology[index].loop == NO_LOOP, NO_SENONE, senones[:, topology[index].loop]
        )
        onward = senones[:, topology[min(index + 1, len(topology) - 1)].entry]
        for column in (loop, onward) if states else (loop,):
            _, chosen, future = np.unique(
                future * (column.max(initial=0) + 2) + column + 1, True, True
            )
        numbers, count = count + future, count + len(chosen)
        looping = chosen[loop[chosen] != NO_SENONE]
        parts.append(_Arcs.of(numbers[looping], loop[looping], numbers[looping], 0, 0))
        if states:
            entry = senones[chosen, topology[index + 1].entry]
            labels = np.where(entry == NO_SENONE, 0, label)
            parts.append(_Arcs.of(numbers[chosen], entry, states[-1][chosen], labels, 0))
        states.append(numbers)
        distinct.append(chosen)
    entry = senones[:, topology[0].entry]
    return _Chains(_Arcs.join(parts), entry, states[-1], states[0], distinct[0])


class _Junctions:
    """Every reachable junction, in order of its code. Before the first phone, `nothing` pends."""

    def __init__(self, graph: PhoneGraph, phone_count: int) -> None:
        self._graph = graph
        self.nothing = phone_count << PLACE_BITS
        self.base = self.nothing + 1
        spoken = graph.phones >= 0
        origin = self._code(np.array([graph.start]), SILENCE, self.nothing)
        pairs = self._close(np.r_[origin, self._code(graph.targets, SILENCE, graph.phones)[spoken]])
        pair, arc = _leaving(graph, pairs // self.base**2, spoken)
        entered = self._code(graph.targets[arc], pairs[pair] % self.base, graph.phones[arc])
        self._codes = self._close(np.r_[origin, entered])
        self.states, contexts = np.divmod(self._codes, self.base**2)
        self.left, self.pending = np.divmod(contexts, self.base)
        self.end = FINAL + 1 + len(self._codes)
        self.numbers = np.arange(FINAL + 1, self.end)
        self.first = self._number(origin)

    def after_phone(self, arc: Ints, left: Ints) -> Ints:
        phones = self._graph.phones[arc]
        numbers = self._number(self._code(self._graph.targets[arc], left, phones))
        numbers[phones == FINISH] = FINAL
        return numbers

    def after_epsilon(self, junction: Ints, arc: Ints) -> Ints:
        target = self._graph.targets[arc]
        return self._number(self._code(target, self.left[junction], self.pending[junction]))

    def _code(self, state: Ints, left: Ints | int, pending: Ints | int) -> Ints:
        # Silence has no context, and the start of the audio is a context like silence.
        silent = np.equal(pending, SILENCE) | np.equal(left, self.nothing)
        context = np.where(silent, SILENCE, left >> PLACE_BITS << PLACE_BITS)
        codes: Ints = (state.astype(np.int64) * self.base + context) * self.base + pending
        return codes

    def _number(self, codes: Ints) -> Ints:
        return np.asarray(FINAL + 1 + np.searchsorted(self._codes, codes))

    def _close(self, codes: Ints) -> Ints:
        """Add all that epsilon arcs lead to."""
        found = fresh = _distinct(codes)
        while len(fresh):
            states, contexts = np.divmod(fresh, self.base**2)
            index, arc = _leaving(self._graph, states, self._graph.phones == EPSILON)
            reached = _distinct(
                self._graph.targets[arc].astype(np.int64) * self.base**2 + contexts[index]
            )
            places = np.searchsorted(found, reached)
            is_new = found[np.minimum(places, len(found) - 1)] != reached
            found = np.insert(found, places[is_new], fresh := reached[is_new])
        return found


def _distinct(values: Ints) -> Ints:
    ordered = np.sort(values)  # Many times faster than np.unique's hashing.
    is_first: Bools = np.diff(ordered, prepend=-1) != 0
    return ordered[is_first]


def _leaving(graph: PhoneGraph, states: Ints, wanted: Bools) -> tuple[Ints, Ints]:
    """Pair the index of each of `states` with each wanted arc from it."""
    arcs = np.flatnonzero(wanted)
    index, position = _matches(graph.sources[arcs], states)
    return index, arcs[position]


def _matches(ordered: Ints, keys: Ints) -> tuple[Ints, Ints]:
    """Every pair of a position in `keys` and one in `ordered` that hold the same value."""
    sizes = np.bincount(ordered, minlength=int(keys.max(initial=0)) + 1)
    counts = sizes[keys]
    index = np.repeat(np.arange(len(keys)), counts)
    return index, np.arange(len(index)) + (np.cumsum(sizes)[keys] - np.cumsum(counts))[index]


def _hmms(tree: Tree, junctions: _Junctions, junction: Ints, right: Ints) -> tuple[Ints, Ints]:
    """The distinct rows of senones, and which of them each junction takes before `right`."""
    base = junctions.base
    codes = (junctions.left[junction] * base + junctions.pending[junction]) * base + right
    triphones = _distinct(codes)
    left, phone, right = triphones // base**2, triphones // base % base, triphones % base
    senones = tree.senones(left >> PLACE_BITS, phone % junctions.nothing, right)
    senones[phone == junctions.nothing] = NO_SENONE
    distinct, which = np.unique(senones, axis=0, return_inverse=True)
    return distinct, which.ravel()[np.searchsorted(triphones, codes)]


def _bypass_epsilons(graph: _Arcs) -> _Arcs:
    """Replace an epsilon arc by its target's arcs where that adds few, and drop unused states."""
    graph = graph.select(np.argsort(graph.sources, kind="stable"))
    targets, labels = graph.arcs[:, TARGET], graph.arcs[:, LABEL]
    states = max(FINAL, int(graph.sources.max()), int(targets.max())) + 1
    fan_out = np.bincount(graph.sources, minlength=states)[targets]
    fan_in = np.bincount(targets, minlength=states)[targets]
    labelled = np.bincount(graph.sources[labels != 0], minlength=states)[targets] > 0
    bypassed = (
        (graph.arcs[:, SENONE] == NO_SENONE)
        & (targets != FINAL)
        & ((fan_out <= _MAX_COPIED_ARCS) | (fan_in == 1))
        & ~(labelled & (labels != 0))
    )
    skipped = graph.select(bypassed)
    index, onward = _matches(graph.sources, skipped.arcs[:, TARGET])
    arcs = graph.arcs[onward]
    arcs[:, LABEL] |= skipped.arcs[index, LABEL]
    copies = _Arcs(skipped.sources[index], arcs, skipped.costs[index] + graph.costs[onward])
    graph = _Arcs.join([graph.select(~bypassed), copies])
    used = np.zeros(states, bool)
    used[[START, FINAL]] = used[graph.arcs[:, TARGET]] = True
    sources, arcs, costs = graph.select(used[graph.sources])
    renumbered = np.cumsum(used) - 1
    arcs[:, TARGET] = renumbered[arcs[:, TARGET]]
    return _Arcs(renumbered[sources], arcs, costs)
