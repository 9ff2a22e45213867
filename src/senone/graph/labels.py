"""What a decoding graph's labels mean.

A word's number is somewhere between the WORD_START of its first phone and the next WORD_START or
PAUSE_START, because words with a common beginning share arcs. One label can carry both.
"""

WORD_START, PAUSE_START = 1, 2
BOUNDARY_BITS = 2
BOUNDARY_MASK = (1 << BOUNDARY_BITS) - 1
