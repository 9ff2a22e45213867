"""How phones are numbered."""

from collections.abc import Sequence

SILENCE = 0  # Also the context at the edges of an utterance.
SILENCE_NAME = "<sil>"
MAX_PHONES = 4096

# A *placed* phone is phone << PLACE_BITS, plus these flags for its place in its word.
BEGINS_WORD, ENDS_WORD = 1, 2
PLACE_BITS = 2


def placed(phones: Sequence[int]) -> list[int]:
    """Place the phones of one word."""
    marked = [phone << PLACE_BITS for phone in phones]
    marked[0] |= BEGINS_WORD
    marked[-1] |= ENDS_WORD
    return marked
