"""How long jobs report their progress, without knowing how it is shown."""

from collections.abc import Iterable
from typing import Protocol


class Track(Protocol):
    """Yields `items` unchanged, and may show how many of `total` have passed."""

    def __call__[T](self, items: Iterable[T], label: str, total: int) -> Iterable[T]: ...


def quietly[T](items: Iterable[T], label: str, total: int) -> Iterable[T]:
    return items
