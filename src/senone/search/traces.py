"""Reads paths out of the trace pool, and frees the records that no path needs."""

import numpy as np

from senone.base.arrays import Ints
from senone.base.jit import inline, kernel
from senone.search.pools import ACTIVE, COLUMNS, COST, NONE, PREVIOUS, TRACE, TRACES, copy_row


@kernel
def collect(tokens: Ints, traces: Ints, registers: Ints) -> Ints:
    """Free at least half of the trace pool. Returns the records that every path now shares.

    If live paths differ for too long to fit, the worse half of them is dropped until they do.
    """
    count, traced = len(tokens), registers[TRACES]
    users = np.empty(traced + 1, np.int32)  # The last entry, at NONE, is a spare.
    while True:
        users[:] = 0
        for token in range(count):
            users[tokens[token, TRACE]] += 1
        shared, live = NONE, 0
        for record in range(traced - 1, -1, -1):
            users[traces[record, PREVIOUS]] += users[record]
            live += 0 < users[record] < count
            if users[record] == count:
                shared = max(shared, record)
        if live <= len(traces) >> 1:
            break
        count = _drop_worse_half(tokens, count)
    settled = backtrace(traces, shared)
    moved = users  # Each entry is read before it is overwritten.
    moved[NONE] = NONE
    kept = 0
    for record in range(traced):
        if 0 < users[record] < count:
            copy_row(traces, record, traces, kept)
            traces[kept, PREVIOUS] = moved[traces[kept, PREVIOUS]]
            moved[record] = kept
            kept += 1
        else:
            moved[record] = NONE
    for token in range(count):
        tokens[token, TRACE] = moved[tokens[token, TRACE]]
    registers[ACTIVE], registers[TRACES] = count, kept
    return settled


@inline
def _drop_worse_half(tokens: Ints, count: int) -> int:
    worst = 0
    for token in range(count):
        worst = max(worst, tokens[token, COST])
    kept = 1
    for token in range(1, count):
        if tokens[token, COST] < worst >> 1:
            copy_row(tokens, token, tokens, kept)
            kept += 1
    return kept


@kernel
def backtrace(traces: Ints, last: int) -> Ints:
    length, record = 0, last
    while record != NONE:
        length, record = length + 1, traces[record, PREVIOUS]
    records = np.empty((length, COLUMNS), np.int32)
    for position in range(length - 1, -1, -1):
        copy_row(traces, last, records, position)
        last = traces[last, PREVIOUS]
    return records
