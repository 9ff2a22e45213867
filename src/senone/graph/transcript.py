"""The phone graph of one transcript, for alignment."""

import math
from collections.abc import Sequence
from itertools import count

from senone.graph.phones import EPSILON, FINISH, PhoneArc, PhoneGraph
from senone.hmm import MAX_PHONES, PLACE_BITS, SILENCE, placed

Variants = Sequence[tuple[int, ...]]

# Labels: every phone has FIRST_PHONE plus its placed number. After words that were skipped comes
# FIRST_WORD plus the number of the next word.
NEXT_STATE = 1
FIRST_PHONE = 2
FIRST_WORD = FIRST_PHONE + ((MAX_PHONES + 1) << PLACE_BITS)

_PAUSE_COST = math.log(2)
_SKIP_ONE_COST, _SKIP_MANY_COST, _FURTHER_WORD_COST = 10.0, 14.0, 0.15


def transcript_graph(words: Sequence[Variants], may_skip: bool = False) -> PhoneGraph:
    """Any pronunciation of each word, in order, with an optional pause around each.

    If it `may_skip`, one word can be missed out anywhere, and any number after a pause.
    """
    arcs: list[PhoneArc] = []
    # Before each word, and at the end: the last word's end, a pause's end, skipping, and the start.
    ended, paused, skipping, starting = (range(n, 4 * len(words) + 4, 4) for n in range(4))
    inner = count(starting[-1] + 1)
    for index in range(len(words) + 1):
        pause_end = paused[index] if may_skip else starting[index]
        arcs.append((ended[index], pause_end, SILENCE, FIRST_PHONE + SILENCE, _PAUSE_COST))
        arcs.append((ended[index], starting[index], EPSILON, 0, _PAUSE_COST))
        if may_skip:
            arcs.append((paused[index], starting[index], EPSILON, 0, 0))
        if may_skip and index:
            before, label = index - 1, FIRST_WORD + index
            arcs += [
                (ended[before], starting[index], EPSILON, label, _SKIP_ONE_COST),
                (paused[before], skipping[index], EPSILON, 0, _SKIP_MANY_COST),
                (skipping[before], skipping[index], EPSILON, 0, _FURTHER_WORD_COST),
                (skipping[index], starting[index], EPSILON, label, 0),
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
