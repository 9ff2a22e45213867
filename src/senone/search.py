"""The beam search: token passing with integer adds, shifts and comparisons, in fixed memory.

A *token* is the best path so far into one state. Passing a label leaves a *trace* record, linked
to the path's previous one. When either pool fills, the beam narrows and the step is run again.

Competing paths give each word a *margin*, as in the soft-output Viterbi algorithm (Hagenauer and
Hoeher, 1989). A token carries a byte of each of its last four words, and of the last three's
margins. When two tokens meet, each of the winner's words that the loser lacks is only as safe as
the winner's lead.
"""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from senone.arrays import Ints
from senone.graph.arcs import COST, FINAL, LABEL, MAX_COST, SENONE, START, TARGET, SearchGraph
from senone.graph.labels import BOUNDARY_BITS
from senone.jit import inline, kernel

# A path's misfit sums, over its steps, how far its senone scored below the best senone.
_STATE, _COST, _TRACE, _MISFIT, _MARGINS, _RECENT = range(6)  # Columns of a token.
_LABEL, _STEP, _PREVIOUS = range(3)  # Columns of a trace record, and _MISFIT and _MARGINS.
_TOKEN_COLUMNS, _TRACE_COLUMNS = 6, 5
_ACTIVE, _TRACES, _NOW, _BEAM, _BASE, _MARGIN_SHIFT = range(6)  # Registers.
_OPEN_WORDS, _BYTE = 3, 0xFF
_NONE = -1
_TOKENS_FULL, _TRACES_FULL = -1, -2
_INFINITY = 1 << 30


@dataclass(frozen=True)
class Limits:
    beam: int  # In score units.
    tokens: int = 1 << 13
    traces: int = 1 << 16


class Path(NamedTuple):
    """The best path. Its misfits wrap around at 32 bits, so use only their differences."""

    labels: Ints
    steps: Ints  # Passed before each label, and then in all.
    misfits: Ints  # At each label, and then at the end.
    margins: Ints  # Of each label that names a word.
    cost: int  # The graph's costs, plus the misfit.
    complete: bool  # Whether it reached the final state.


class Search:
    """One utterance at a time: `advance` any number of times, then `finish`."""

    def __init__(self, graph: SearchGraph, limits: Limits) -> None:
        if not (0 < limits.tokens <= limits.traces // 4):
            raise ValueError("a search needs a token, and four trace records for each")
        self._graph = graph
        self._beam = min(max(limits.beam, 1), MAX_COST)
        self._tokens = np.empty((2, limits.tokens, _TOKEN_COLUMNS), np.int32)
        self._slots = np.zeros(len(graph.first_arcs) // 2, np.int32)
        self._queue = np.empty(4 * limits.tokens, np.int32)
        self._traces = np.empty((limits.traces, _TRACE_COLUMNS), np.int32)
        self._registers = np.zeros(6, np.int64)
        self.start()

    def start(self) -> None:
        self._settled: list[Ints] = []
        self._registers[:] = 0, 0, -1, self._beam, 0, max(self._beam.bit_length() - 8, 0)
        # Step -1 hears nothing, and only follows the epsilon arcs from the start.
        self.advance(np.zeros((1, self._graph.senone_count), np.int32))

    def advance(self, scores: Ints) -> None:
        """Take int32 log-likelihoods of shape (steps, senones)."""
        if scores.dtype != np.int32 or scores.shape[1] < self._graph.senone_count:
            raise ValueError("the scores do not cover the graph's senones in int32")
        scores = np.ascontiguousarray(scores)
        pools = self._tokens, self._slots, self._queue, self._traces, self._registers
        while len(scores):
            scores = scores[_advance(*self._graph[:2], *pools, self._beam, scores) :]
            if len(scores):
                self._settled.append(_collect(self._active(), self._traces, self._registers))

    def finish(self) -> Path:
        """The best complete path or, if there is none, the best so far. The search may go on."""
        active = self._active()
        final = np.flatnonzero(active[:, _STATE] == FINAL)
        _, cost, trace, misfit, margins, _ = active[final[0] if len(final) else 0].tolist()
        end = np.array([[0, self._registers[_NOW], 0, misfit, 0]], np.int32)
        records = np.concatenate((*self._settled, _backtrace(self._traces, trace), end))
        total = self.best_cost + cost
        # A word's record holds the margin that the word pushed out of its token.
        closed = records[records[:, _LABEL] >> BOUNDARY_BITS != 0, _MARGINS]
        in_order = np.concatenate((closed, list(margins.to_bytes(_OPEN_WORDS))))[_OPEN_WORDS:]
        return Path(
            records[:-1, _LABEL],
            records[:, _STEP],
            records[:, _MISFIT],
            in_order << self._registers[_MARGIN_SHIFT],
            total,
            len(final) > 0,
        )

    @property
    def best_cost(self) -> int:
        """Of any path so far, complete or not."""
        return int(self._registers[_BASE])

    def could_finish(self) -> bool:
        """Whether a complete path is close behind the best one."""
        active = self._active()
        return bool((active[active[:, _STATE] == FINAL, _COST] <= self._beam >> 1).any())

    def _active(self) -> Ints:
        active: Ints = self._tokens[self._registers[_NOW] & 1, : self._registers[_ACTIVE]]
        return active


@kernel
def _advance(
    first_arcs: Ints,
    arcs: Ints,
    tokens: Ints,
    slots: Ints,
    queue: Ints,
    traces: Ints,
    registers: Ints,
    full_beam: int,
    scores: Ints,
) -> int:
    """Returns the steps taken, which is fewer than given if the trace pool needs collecting."""
    for step in range(len(scores)):
        old, new = tokens[registers[_NOW] & 1], tokens[~registers[_NOW] & 1]
        while True:
            count = _step(first_arcs, arcs, old, new, slots, queue, traces, registers, scores[step])
            if count > 0:
                break
            if count == _TRACES_FULL and registers[_TRACES] > len(traces) >> 1:
                return step
            if count == 0:  # A dead end: the paths wait where they are.
                count = registers[_ACTIVE]
                for token in range(count):
                    _copy(old, token, new, token)
                break
            registers[_BEAM] -= (registers[_BEAM] >> 2) + 1
        _renormalize(new, count, registers)
        registers[_ACTIVE] = count
        registers[_NOW] += 1
        beam = registers[_BEAM]
        crowded = count > len(new) >> 1
        registers[_BEAM] = beam - (beam >> 3) if crowded else min(full_beam, beam + (beam >> 3) + 1)
    return len(scores)


@inline
def _step(
    first_arcs: Ints,
    arcs: Ints,
    old: Ints,
    new: Ints,
    slots: Ints,
    queue: Ints,
    traces: Ints,
    registers: Ints,
    scores: Ints,
) -> int:
    """Pass the `old` tokens along arcs with senones, then the `new` along those without.

    Returns the number of new tokens, or which pool filled. With no beam left to narrow, it drops
    what does not fit. `slots` is never cleared: an entry counts only if its token points back.
    """
    beam, now, active, traced = (
        registers[_BEAM],
        registers[_NOW],
        registers[_ACTIVE],
        registers[_TRACES],
    )
    top = scores[0]
    for senone in range(len(scores)):
        top = max(top, scores[senone])
    shift = registers[_MARGIN_SHIFT]
    count = queued = 0
    cutoff = _INFINITY
    if now < 0:
        new[0, _STATE], new[0, _COST], new[0, _TRACE], new[0, _MISFIT] = START, 0, _NONE, 0
        new[0, _MARGINS] = new[0, _RECENT] = 0
        slots[START] = queue[0] = 0
        count = queued = 1
    turn = 0
    while turn < active + queued:
        heard = turn < active
        pool, token = (old, np.uintp(turn)) if heard else (new, np.uintp(queue[turn - active]))
        turn += 1
        state, cost = pool[token, _STATE], pool[token, _COST]
        trace, misfit = pool[token, _TRACE], pool[token, _MISFIT]
        if cost > (beam if heard else cutoff):
            continue
        own_recent, own_margins = pool[token, _RECENT], pool[token, _MARGINS]
        group = np.uintp(2 * state + (not heard))
        for arc in range(np.uintp(first_arcs[group]), np.uintp(first_arcs[group + np.uintp(1)])):
            gap = top - scores[np.uintp(arcs[arc, SENONE])] if heard else 0
            total = cost + arcs[arc, COST] + gap
            if total > cutoff:
                continue
            target = np.uintp(arcs[arc, TARGET])
            slot = np.uintp(slots[target])
            known = slot < np.uintp(count) and new[slot, _STATE] == arcs[arc, TARGET]
            label, recent, margins = arcs[arc, LABEL], own_recent, own_margins
            word = label >> BOUNDARY_BITS
            if word:
                recent = np.int32(recent << 8 | (word ^ word >> 8) & _BYTE)
                margins = np.int32((margins << 8 | _BYTE) & 0xFFFFFF)
            if known:
                rival, theirs = new[slot, _RECENT], new[slot, _MARGINS]
                lead = abs(total - new[slot, _COST]) >> shift
                if new[slot, _COST] <= total:
                    new[slot, _MARGINS] = _contest(rival, theirs, recent, margins, lead)
                    continue
                margins = _contest(recent, margins, rival, theirs, lead)
            onward = first_arcs[2 * arcs[arc, TARGET] + 1] < first_arcs[2 * arcs[arc, TARGET] + 2]
            # A token that a heard arc improves is still waiting in the queue.
            onward = onward and not (known and heard)
            no_trace = label != 0 and traced == len(traces)
            if no_trace or (not known and count == len(new)) or (onward and queued == len(queue)):
                if beam > 0:
                    return _TRACES_FULL if no_trace else _TOKENS_FULL
                continue
            if not known:
                slots[target] = slot = np.uintp(count)
                count += 1
            new[slot, _STATE], new[slot, _COST] = target, total
            new[slot, _TRACE], new[slot, _MISFIT] = trace, misfit + gap
            new[slot, _RECENT], new[slot, _MARGINS] = recent, margins
            if label != 0:
                traces[traced, _MARGINS] = own_margins >> 16
                traces[traced, _LABEL], traces[traced, _STEP] = label, now + (not heard)
                traces[traced, _PREVIOUS], traces[traced, _MISFIT] = trace, misfit
                new[slot, _TRACE] = traced
                traced += 1
            if onward:
                queue[np.uintp(queued)] = slot
                queued += 1
            cutoff = min(cutoff, total + beam)
    registers[_TRACES] = traced
    return count


@inline
def _contest(words: int, margins: int, rival_words: int, rival_margins: int, lead: int) -> int:
    """The winner's margins, once it has beaten a rival by `lead`."""
    if words == rival_words and margins == rival_margins:
        return np.int32(margins)  # type: ignore[return-value]
    result = 0
    for at in range(0, 8 * _OPEN_WORDS, 8):
        word, doubt = words >> at & _BYTE, lead
        # An extra or a missing word moves the others along by one.
        if word == rival_words >> at & _BYTE:
            doubt += rival_margins >> at & _BYTE
        elif word == rival_words >> (at + 8) & _BYTE or word == rival_words << 8 >> at & _BYTE:
            doubt = _BYTE
        result |= min(margins >> at & _BYTE, doubt) << at
    return np.int32(result)  # type: ignore[return-value]


@inline
def _copy(source: Ints, row: int, destination: Ints, to: int) -> None:
    for column in range(source.shape[1]):
        destination[to, column] = source[row, column]


@inline
def _renormalize(tokens: Ints, count: int, registers: Ints) -> None:
    """Make the best cost zero, and put its token first, where it sets a tight cutoff early."""
    best, least = 0, tokens[0, _COST]
    for token in range(count):
        if tokens[token, _COST] < least:
            best, least = token, tokens[token, _COST]
    for token in range(count):
        tokens[token, _COST] -= least
    for column in range(_TOKEN_COLUMNS):
        tokens[0, column], tokens[best, column] = tokens[best, column], tokens[0, column]
    registers[_BASE] += least


@kernel
def _collect(tokens: Ints, traces: Ints, registers: Ints) -> Ints:
    """Free at least half of the trace pool. Returns the records that every path now shares.

    If live paths differ for too long to fit, the worse half of them is dropped until they do.
    """
    count, traced = len(tokens), registers[_TRACES]
    users = np.empty(traced + 1, np.int32)  # The last entry, at _NONE, is a spare.
    while True:
        users[:] = 0
        for token in range(count):
            users[tokens[token, _TRACE]] += 1
        shared, live = _NONE, 0
        for record in range(traced - 1, -1, -1):
            users[traces[record, _PREVIOUS]] += users[record]
            live += 0 < users[record] < count
            if users[record] == count:
                shared = max(shared, record)
        if live <= len(traces) >> 1:
            break
        count = _drop_worse_half(tokens, count)
    settled = _backtrace(traces, shared)
    moved = users  # Each entry is read before it is overwritten.
    moved[_NONE] = _NONE
    kept = 0
    for record in range(traced):
        if 0 < users[record] < count:
            _copy(traces, record, traces, kept)
            traces[kept, _PREVIOUS] = moved[traces[kept, _PREVIOUS]]
            moved[record] = kept
            kept += 1
        else:
            moved[record] = _NONE
    for token in range(count):
        tokens[token, _TRACE] = moved[tokens[token, _TRACE]]
    registers[_ACTIVE], registers[_TRACES] = count, kept
    return settled


@inline
def _drop_worse_half(tokens: Ints, count: int) -> int:
    worst = 0
    for token in range(count):
        worst = max(worst, tokens[token, _COST])
    kept = 1
    for token in range(1, count):
        if tokens[token, _COST] < worst >> 1:
            _copy(tokens, token, tokens, kept)
            kept += 1
    return kept


@kernel
def _backtrace(traces: Ints, last: int) -> Ints:
    length, record = 0, last
    while record != _NONE:
        length, record = length + 1, traces[record, _PREVIOUS]
    records = np.empty((length, _TRACE_COLUMNS), np.int32)
    for position in range(length - 1, -1, -1):
        _copy(traces, last, records, position)
        last = traces[last, _PREVIOUS]
    return records
