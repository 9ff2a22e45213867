"""The beam search: token passing with integer adds, shifts and comparisons, in fixed memory.

A *token* is the best path so far into one state. Passing a label leaves a *trace* record, linked
to the path's previous one. When either pool fills, the beam narrows and the step is run again.

Competing paths give each word a *margin*, as in the soft-output Viterbi algorithm (Hagenauer and
Hoeher, 1989). A token carries a byte of each of its last four words, and of the last three's
margins. When two tokens meet, each of the winner's words that the loser lacks is only as safe as
the winner's lead.
"""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from senone.base.arrays import Ints
from senone.graph.arcs import FINAL, MAX_COST, SearchGraph
from senone.graph.labels import BOUNDARY_BITS
from senone.search.pools import (
    ACOUSTIC_COST,
    ACTIVE,
    BASE,
    COLUMNS,
    COST,
    FIRST_SLOT,
    LABEL,
    MARGIN_SHIFT,
    MARGINS,
    NOW,
    OPEN_WORDS,
    REGISTERS,
    STATE,
    STEP,
)
from senone.search.step import advance, empty_batch
from senone.search.traces import backtrace, collect


@dataclass(frozen=True)
class Limits:
    beam: int  # In score units.
    tokens: int = 1 << 13
    traces: int = 1 << 16


class Path(NamedTuple):
    """The best path. Its acoustic costs wrap around at 32 bits, so use only their differences."""

    labels: Ints
    steps: Ints  # Passed before each label, and then in all.
    acoustic_costs: Ints  # At each label, and then at the end.
    margins: Ints  # Of each label that names a word.
    cost: int  # The graph's costs, plus the acoustic cost.
    complete: bool  # Whether it reached the final state.


class Search:
    """One utterance at a time: `advance` any number of times, then `finish`."""

    def __init__(self, graph: SearchGraph, limits: Limits) -> None:
        if not (0 < limits.tokens <= limits.traces // 4):
            raise ValueError("a search needs a token, and four trace records for each")
        self._graph = graph
        self._beam = min(max(limits.beam, 1), MAX_COST)
        self._tokens = np.empty((2, limits.tokens, COLUMNS), np.int32)
        self._slots = np.zeros(len(graph.first_arcs) // 2, np.int32)
        self._batch = empty_batch(graph.most_arcs)
        # These two end in a spare entry, which is written but never kept.
        self._queue = np.empty(4 * limits.tokens + 1, np.int32)
        self._traces = np.empty((limits.traces + 1, COLUMNS), np.int32)
        self._registers = np.zeros(len(REGISTERS), np.int64)
        self.start()

    def start(self) -> None:
        self._settled: list[Ints] = []
        self._registers[:FIRST_SLOT] = 0, 0, -1, self._beam, 0, max(self._beam.bit_length() - 8, 0)
        # Step -1 hears nothing, and only follows the epsilon arcs from the start.
        self.advance(np.zeros((1, self._graph.senone_count), np.int32))

    def advance(self, scores: Ints, share_of_beam: float = 1) -> None:
        """Take int32 log-likelihoods of shape (steps, senones)."""
        if scores.dtype != np.int32 or scores.shape[1] < self._graph.senone_count:
            raise ValueError("the scores do not cover the graph's senones in int32")
        scores = np.ascontiguousarray(scores)
        pools = self._tokens, self._slots, self._queue, self._batch, self._traces, self._registers
        beam = int(self._beam * share_of_beam)
        while len(scores):
            scores = scores[advance(*self._graph[:2], *pools, beam, scores) :]
            if len(scores):
                self._settled.append(collect(self._active(), self._traces[:-1], self._registers))

    def finish(self) -> Path:
        """The best complete path or, if there is none, the best so far. The search may go on."""
        active = self._active()
        final = np.flatnonzero(active[:, STATE] == FINAL)
        _, cost, trace, acoustic_cost, margins, *_ = active[final[0] if len(final) else 0].tolist()
        end = np.zeros((1, COLUMNS), np.int32)
        end[0, STEP], end[0, ACOUSTIC_COST] = self._registers[NOW], acoustic_cost
        records = np.concatenate((*self._settled, backtrace(self._traces, trace), end))
        total = self.best_cost + cost
        # A word's record holds the margin that the word pushed out of its token.
        closed = records[records[:, LABEL] >> BOUNDARY_BITS != 0, MARGINS] >> 16
        in_order = np.concatenate((closed, list(margins.to_bytes(OPEN_WORDS))))[OPEN_WORDS:]
        return Path(
            records[:-1, LABEL],
            records[:, STEP],
            records[:, ACOUSTIC_COST],
            in_order << self._registers[MARGIN_SHIFT],
            total,
            len(final) > 0,
        )

    @property
    def best_cost(self) -> int:
        """Of any path so far, complete or not."""
        return int(self._registers[BASE])

    def could_finish(self) -> bool:
        """Whether a complete path is close behind the best one."""
        active = self._active()
        return bool((active[active[:, STATE] == FINAL, COST] <= self._beam >> 1).any())

    def _active(self) -> Ints:
        active: Ints = self._tokens[self._registers[NOW] & 1, : self._registers[ACTIVE]]
        return active


def best_path(graph: SearchGraph, limits: Limits, blocks: Iterable[Ints]) -> Path:
    """Search the scores of a whole utterance."""
    search = Search(graph, limits)
    for scores in blocks:
        search.advance(scores)
    return search.finish()
