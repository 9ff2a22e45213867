"""The columns of the search's arrays."""

from senone.base.arrays import Ints
from senone.base.jit import inline

# A path's acoustic cost sums, over its steps, how far its senone scored below the best senone.
STATE, COST, TRACE, ACOUSTIC_COST, MARGINS, RECENT, QUEUED_AT = range(7)  # Of a token.
LABEL, STEP, PREVIOUS = STATE, COST, TRACE  # A trace record is the token that passed a label.
COLUMNS = 8
ACTIVE, TRACES, NOW, BEAM, BASE, MARGIN_SHIFT, FIRST_SLOT = REGISTERS = range(7)
OPEN_WORDS = 3  # Whose margins a token carries.
NONE = -1


@inline
def copy_row(source: Ints, row: int, destination: Ints, to: int) -> None:
    for column in range(source.shape[1]):
        destination[to, column] = source[row, column]
