"""The phone graph of one transcript, for alignment."""

import math
from collections.abc import Sequence
from itertools import count

from senone.graph.phones import EPSILON, FINISH, PhoneArc, PhoneGraph
from senone.hmm.phones import MAX_PHONES, PLACE_BITS, SILENCE, placed

Variants = Sequence[tuple[int, ...]]

# Labels: every phone has FIRST_PHONE plus its placed number. After words that were skipped comes
# FIRST_WORD plus the number of the next word.
NEXT_STATE = 1
FIRST_PHONE = 2
FIRST_WORD = FIRST_PHONE + ((MAX_PHONES + 1) << PLACE_BITS)

_PAUSE_COST = math.log(2)
_SKIP_COSTS = (10.0, 18.0, 24.0, 30.0)  # Of one word, two, and so on.
# A leap is dear, or speech that is not written would draw the path to any word that sounds like it.
LEAP_COST, _FURTHER_WORD_COST = 35.0, 0.06


def transcript_graph(
    words: Sequence[Variants], may_skip: bool = False, may_leap: bool = False
) -> PhoneGraph:
    """Any pronunciation of each word, in order, with an optional pause around each.

    If it `may_skip`, one word can be missed out anywhere, and a few after a pause. If it also
    `may_leap`, so can hundreds, which is many times slower to search.
    """
    arcs: list[PhoneArc] = []
    # Before each word, and at the end: the last word's end, a pause's end, leaping, and the start.
    ended, paused, leaping, starting = (range(n, 4 * len(words) + 4, 4) for n in range(4))
    inner = count(starting[-1] + 1)
    for index in range(len(words) + 1):
        pause_end = paused[index] if may_skip else starting[index]
        arcs.append((ended[index], pause_end, SILENCE, FIRST_PHONE + SILENCE, _PAUSE_COST))
        arcs.append((ended[index], starting[index], EPSILON, 0, _PAUSE_COST))
        if may_skip:
            arcs.append((paused[index], starting[index], EPSILON, 0, 0))
        label = FIRST_WORD + index
        if may_skip and index:
            arcs.append((ended[index - 1], starting[index], EPSILON, label, _SKIP_COSTS[0]))
            for skipped, cost in enumerate(_SKIP_COSTS[:index], 1):
                arcs.append((paused[index - skipped], starting[index], EPSILON, label, cost))
        if may_leap and index:
            arcs += [
                (paused[index - 1], leaping[index], EPSILON, 0, LEAP_COST),
                (leaping[index - 1], leaping[index], EPSILON, 0, _FURTHER_WORD_COST),
                (leaping[index], starting[index], EPSILON, label, 0),
            ]
    for index, variants in enumerate(words):
        for phones in variants:
            source = starting[index]
            for position, phone in enumerate(placed(phones), 1):
                target = next(inner) if position < len(phones) else ended[index + 1]
                arcs.append((source, target, phone, FIRST_PHONE + phone, 0))
                source = target
    arcs.append((starting[-1], starting[-1], FINISH, 0, 0))
    return PhoneGraph.from_arcs(ended[0], arcs)
