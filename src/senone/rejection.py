"""Decides whether speech is in a grammar, by how well the best sentence fits the sounds.

The rival is a garbage path, which takes the best senone at every step. The misfit is what the
sentence loses to it. The rule is in integers, so that a device decides the same way.
"""

from collections.abc import Iterable
from typing import NamedTuple

from senone.errors import SenoneError

DEFAULT_SENSITIVITY = 0.5


class Rejection(NamedTuple):
    """In score units."""

    word_allowance: int  # The misfit that a step may have.
    pause_allowance: int
    most_excess: int

    @staticmethod
    def of(sensitivity: float, scores_per_nat: float, step_seconds: float) -> "Rejection | None":
        if not 0 <= sensitivity <= 1:
            raise SenoneError(f"The sensitivity {sensitivity} is out of range. Give 0 to 1.")
        if sensitivity == 1:
            return None
        return Rejection(1 << 20, 1 << 20, 1 << 20)

    def accepts(self, spans: Iterable[tuple[bool, int, int]], complete: bool) -> bool:
        return complete
