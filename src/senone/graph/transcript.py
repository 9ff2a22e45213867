"""The phone graph of one transcript, for alignment."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from itertools import count

from senone.graph.phones import EPSILON, FINISH, PhoneArc, PhoneGraph
from senone.hmm.phones import MAX_PHONES, PLACE_BITS, SILENCE, placed
from senone.text.reader import Reading, Token

Variants = Sequence[tuple[int, ...]]  # A word's pronunciations.


@dataclass(frozen=True)
class Alternatives:
    """The readings of one token, among which the audio chooses. A reading may have no words."""

    words: Sequence[Reading]
    variants: Sequence[Sequence[Variants]]  # Of each word of each reading.


Entry = Variants | Alternatives

# Labels: every phone has FIRST_PHONE plus its placed number. Before a reading comes FIRST_READING
# plus its number. After it, or after entries that were skipped, comes FIRST_WORD plus the number
# of the next entry.
NEXT_STATE = 1
FIRST_PHONE = 2
FIRST_READING = FIRST_PHONE + ((MAX_PHONES + 1) << PLACE_BITS)
_MOST_READINGS = 128
FIRST_WORD = FIRST_READING + _MOST_READINGS

_PAUSE_COST = math.log(2)
_UNUSUAL_COST, _UNEXPECTED_COST = 1.0, 4.0  # Of another reading; of one that adds or drops words.
_SKIP_COSTS = (10.0, 18.0, 24.0, 30.0)  # Of one word, two, and so on.
# A leap is dear, or speech that is not written would draw the path to any word that sounds like it.
LEAP_COST, _FURTHER_WORD_COST = 35.0, 0.06


def entry_for(token: Token, variants_of: Callable[[str], Variants]) -> Entry:
    """One with no readings has no variants, and can only be skipped."""
    readings = token.readings[:_MOST_READINGS]
    if token.is_one_word or not readings:
        return variants_of(readings[0][0]) if readings else []
    return Alternatives(readings, [[*map(variants_of, words)] for words in readings])


def usual_phones(entry: Entry) -> tuple[int, ...]:
    words = entry.variants[0] if isinstance(entry, Alternatives) else [entry]
    return tuple(phone for variants in words if variants for phone in variants[0])


def backwards(words: Sequence[Entry]) -> list[Entry]:
    """Wrong words, which have the right number of each sound."""
    return [[usual_phones(entry)[::-1]] for entry in words[::-1]]


def transcript_graph(
    words: Sequence[Entry], may_skip: bool = False, may_leap: bool = False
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

    def add_word(variants: Variants, start: int, end: int) -> None:
        for phones in variants:
            source = start
            for position, phone in enumerate(placed(phones), 1):
                target = next(inner) if position < len(phones) else end
                arcs.append((source, target, phone, FIRST_PHONE + phone, 0))
                source = target

    for index, entry in enumerate(words):
        if not isinstance(entry, Alternatives):
            add_word(entry, starting[index], ended[index + 1])
            continue
        for number, reading in enumerate(entry.variants):
            is_expected = bool(reading) == bool(entry.variants[0])
            cost = _UNUSUAL_COST * bool(number) if is_expected else _UNEXPECTED_COST
            arcs.append(
                (starting[index], state := next(inner), EPSILON, FIRST_READING + number, cost)
            )
            for position, variants in enumerate(reading):
                if position:
                    before, state = state, next(inner)
                    arcs.append((before, state, SILENCE, FIRST_PHONE + SILENCE, 2 * _PAUSE_COST))
                    arcs.append((before, state, EPSILON, 0, 0))
                add_word(variants, state, state := next(inner))
            # Where nothing is said there is only the one pause.
            end = ended[index + 1] if reading else starting[index + 1]
            arcs.append((state, end, EPSILON, FIRST_WORD + index + 1, 0))
    arcs.append((starting[-1], starting[-1], FINISH, 0, 0))
    return PhoneGraph.from_arcs(ended[0], arcs)
