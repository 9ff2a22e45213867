"""Passes tokens along arcs: first the old ones along arcs with senones, then the new without.

Nine arcs in ten fall outside the beam, and a CPU cannot guess which. So they go in batches through
three loops with almost no branches: list the arcs, sift them, and follow those that are left.
The result is that of following each in turn, as the C runtime does.
"""

import numpy as np

from senone.base.arrays import Ints
from senone.base.jit import inline, lean_kernel
from senone.base.simd import choose, lanes_within, load, lowest_bit, prefetch, ramp, splat, store
from senone.graph.arcs import COST as ARC_COST
from senone.graph.arcs import LABEL as ARC_LABEL
from senone.graph.arcs import SENONE, START, TARGET
from senone.graph.labels import BOUNDARY_BITS
from senone.search.margins import SAFEST, after, contest
from senone.search.pools import (
    ACOUSTIC_COST,
    ACTIVE,
    BASE,
    BEAM,
    COLUMNS,
    COST,
    FIRST_SLOT,
    LABEL,
    MARGIN_SHIFT,
    MARGINS,
    NONE,
    NOW,
    QUEUED_AT,
    RECENT,
    STATE,
    STEP,
    TRACE,
    TRACES,
    copy_row,
)

_ARC, _TURN, _TOTAL, _KEPT, _TARGET = _BATCH_ROWS = range(5)
_BATCH, _LANES, _SCAN = 1024, 16, 64
_TOKENS_FULL, _TRACES_FULL = -1, -2
_INFINITY = 1 << 30
_at = np.uintp  # numba checks a signed index for wrapping.


def empty_batch(most_arcs: int) -> Ints:
    """For a graph with up to so many arcs from one state."""
    return np.empty((len(_BATCH_ROWS), _BATCH + most_arcs + _SCAN), np.int32)


@lean_kernel
def advance(
    first_arcs: Ints,
    arcs: Ints,
    tokens: Ints,
    slots: Ints,
    queue: Ints,
    batch: Ints,
    traces: Ints,
    registers: Ints,
    full_beam: int,
    scores: Ints,
) -> int:
    """Returns the steps taken, which is fewer than given if the trace pool needs collecting."""
    if (arcs.shape[1], tokens.shape[2], traces.shape[1]) != (4, COLUMNS, COLUMNS):
        return -1  # Never, but the compiler now knows their strides.
    for step in range(len(scores)):
        old, new = tokens[registers[NOW] & 1], tokens[~registers[NOW] & 1]
        while True:
            _empty_slots(slots, len(new), registers)
            count = _step(
                first_arcs, arcs, old, new, slots, queue, batch, traces, registers, scores[step]
            )
            if count > 0:
                break
            if count == _TRACES_FULL and registers[TRACES] > (len(traces) - 1) >> 1:
                return step
            if count == 0:  # A dead end: the paths wait where they are.
                count = registers[ACTIVE]
                for token in range(count):
                    copy_row(old, token, new, token)
                break
            registers[BEAM] -= (registers[BEAM] >> 2) + 1
        _renormalize(new, count, registers)
        registers[ACTIVE] = count
        registers[NOW] += 1
        beam = registers[BEAM]
        crowded = count > len(new) >> 1
        registers[BEAM] = beam - (beam >> 3) if crowded else min(full_beam, beam + (beam >> 3) + 1)
    return len(scores)


@inline
def _empty_slots(slots: Ints, tokens: int, registers: Ints) -> None:
    """A state's slot, less FIRST_SLOT, is its new token. One below FIRST_SLOT is empty."""
    if registers[FIRST_SLOT] > _INFINITY:
        for state in range(len(slots)):
            slots[state] = 0
        registers[FIRST_SLOT] = 0
    registers[FIRST_SLOT] += tokens


@inline
def _step(
    first_arcs: Ints,
    arcs: Ints,
    old: Ints,
    new: Ints,
    slots: Ints,
    queue: Ints,
    batch: Ints,
    traces: Ints,
    registers: Ints,
    scores: Ints,
) -> int:
    """Returns the number of new tokens, or which pool filled."""
    active, top = registers[ACTIVE], _highest(scores)
    count = queued = turn = 0
    traced, cutoff = registers[TRACES], _INFINITY
    if registers[NOW] < 0:
        store(new, 0, splat(0, COLUMNS))
        new[0, STATE], new[0, TRACE] = START, NONE
        slots[START], queue[0] = registers[FIRST_SLOT], 0
        count = queued = 1
    while turn < active + queued and count >= 0:
        pools, progress = (new, slots, queue, traces, registers), (count, traced, queued, cutoff)
        if turn < active:  # The best token goes alone, to set a cutoff.
            stop, beam = active if turn else 1, registers[BEAM]
            turn, size = _list(True, first_arcs, old, queue, turn, stop, beam, top, batch)
            size = _sift(True, first_arcs, arcs, slots, scores, cutoff, batch, size)
            progress = _follow(True, first_arcs, arcs, old, pools, batch, size, progress)
        else:
            turn, size = _list(
                False, first_arcs, new, queue, turn - active, queued, cutoff, 0, batch
            )
            turn, size = (
                turn + active,
                _sift(False, first_arcs, arcs, slots, scores, cutoff, batch, size),
            )
            progress = _follow(False, first_arcs, arcs, new, pools, batch, size, progress)
        count, traced, queued, cutoff = progress
    if count >= 0:
        registers[TRACES] = traced
    return count


@inline
def _highest(scores: Ints) -> int:
    top: int = scores[0]
    for senone in range(len(scores)):
        top = max(top, scores[senone])
    return top


@inline
def _list(
    heard: bool,
    first_arcs: Ints,
    tokens: Ints,
    queue: Ints,
    turn: int,
    stop: int,
    cutoff: int,
    top: int,
    batch: Ints,
) -> tuple[int, int]:
    """Returns the next turn, and the size of the batch."""
    size, width = 0, batch.shape[1]
    while turn < stop and size < _BATCH:
        token = _at(turn if heard else queue[_at(turn)])
        cost, group = tokens[token, COST], _at(2 * tokens[token, STATE] + (not heard))
        first, done = first_arcs[group], 0
        length = (first_arcs[group + _at(1)] - first) * (cost <= cutoff)
        while True:
            store(batch, _ARC * width + size + done, ramp(_LANES) + (first + done))
            store(batch, _TURN * width + size + done, splat(turn, _LANES))
            store(batch, _TOTAL * width + size + done, splat(cost + top, _LANES))
            done += _LANES
            if done >= length:
                break
        size, turn = size + length, turn + 1
    return turn, size


@inline
def _sift(
    heard: bool,
    first_arcs: Ints,
    arcs: Ints,
    slots: Ints,
    scores: Ints,
    cutoff: int,
    batch: Ints,
    size: int,
) -> int:
    """Complete the totals, and note the entries within the cutoff. Returns their number."""
    for entry in range(_at(size)):
        arc = _at(batch[_ARC, entry])
        score = scores[_at(arcs[arc, SENONE])] if heard else 0
        batch[_TOTAL, entry] += arcs[arc, ARC_COST] - score
    totals, count = _TOTAL * batch.shape[1], 0
    store(batch, totals + size, splat(_INFINITY + 1, _SCAN))
    for first in range(0, size, _SCAN):
        within = lanes_within(load(batch, totals + first, _SCAN), cutoff)
        while within:
            batch[_KEPT, _at(count)] = first + lowest_bit(within)
            count, within = count + 1, within & (within - 1)
    for kept in range(_at(count)):
        batch[_TARGET, kept] = target = arcs[_at(batch[_ARC, _at(batch[_KEPT, kept])]), TARGET]
        prefetch(slots, target)
        prefetch(first_arcs, 2 * target)
    return count


@inline
def _follow(
    heard: bool,
    first_arcs: Ints,
    arcs: Ints,
    sources: Ints,
    pools: tuple[Ints, Ints, Ints, Ints, Ints],
    batch: Ints,
    size: int,
    progress: tuple[int, int, int, int],
) -> tuple[int, int, int, int]:
    """With no beam left to narrow, it drops what does not fit."""
    new, slots, queue, traces, registers = pools
    count, traced, queued, cutoff = progress
    beam, shift, first_slot = registers[BEAM], registers[MARGIN_SHIFT], registers[FIRST_SLOT]
    step = registers[NOW] + (not heard)
    for kept in range(_at(size)):
        entry, target = _at(batch[_KEPT, kept]), batch[_TARGET, kept]
        arc, total, turn = _at(batch[_ARC, entry]), batch[_TOTAL, entry], batch[_TURN, entry]
        token = _at(turn if heard else queue[_at(turn)])
        if total > cutoff:
            continue
        # A token that has improved since it was listed is in the queue again.
        if not heard and (sources[token, QUEUED_AT] != turn or sources[token, COST] > cutoff):
            continue
        label, slot = arcs[arc, ARC_LABEL], slots[_at(target)] - first_slot
        words, margins = sources[token, RECENT], sources[token, MARGINS]
        if label >> BOUNDARY_BITS:
            words, margins = after(label >> BOUNDARY_BITS, words, margins)
        row, groups, place = _at(slot), _at(2 * target), queued
        onward = first_arcs[groups + _at(1)] < first_arcs[groups + _at(2)]
        if slot >= 0:
            rival, theirs = new[row, RECENT], new[row, MARGINS]
            lead = min(abs(new[row, COST] - total) >> shift, SAFEST)
            if new[row, COST] <= total:
                new[row, MARGINS] = contest(rival, theirs, words, margins, lead)
                continue
            margins = contest(words, margins, rival, theirs, lead)
            if heard:  # It is still waiting in the queue.
                onward, place = False, new[row, QUEUED_AT]
        if traced == len(traces) - 1 or count == len(new) or queued == len(queue) - 1:
            no_trace = label != 0 and traced == len(traces) - 1
            if (
                no_trace
                or (slot < 0 and count == len(new))
                or (onward and queued == len(queue) - 1)
            ):
                if beam > 0:
                    return (_TRACES_FULL if no_trace else _TOKENS_FULL), 0, 0, 0
                continue
        if slot < 0:
            row, slots[_at(target)], count = _at(count), first_slot + count, count + 1
            prefetch(arcs, 4 * first_arcs[groups])
            prefetch(arcs, 4 * first_arcs[groups + _at(1)])
        # The record and the queue's entry are written in any case, and kept if they are wanted.
        store(traces, traced * COLUMNS, load(sources, np.intp(token) * COLUMNS, COLUMNS))
        traces[_at(traced), LABEL], traces[_at(traced), STEP], queue[_at(queued)] = label, step, row
        gap = total - sources[token, COST] - arcs[arc, ARC_COST] if heard else 0
        new[row, TRACE] = choose(label != 0, traced, sources[token, TRACE])
        new[row, STATE], new[row, COST], new[row, ACOUSTIC_COST] = (
            target,
            total,
            sources[token, ACOUSTIC_COST] + gap,
        )
        new[row, RECENT], new[row, MARGINS], new[row, QUEUED_AT] = words, margins, place
        traced, queued, cutoff = traced + (label != 0), queued + onward, min(cutoff, total + beam)
    return count, traced, queued, cutoff


@inline
def _renormalize(tokens: Ints, count: int, registers: Ints) -> None:
    """Make the best cost zero, and put its token first, where it sets a tight cutoff early."""
    best, least = 0, tokens[0, COST]
    for token in range(count):
        if tokens[token, COST] < least:
            best, least = token, tokens[token, COST]
    for token in range(count):
        tokens[token, COST] -= least
    for column in range(COLUMNS):
        tokens[0, column], tokens[best, column] = tokens[best, column], tokens[0, column]
    registers[BASE] += least
