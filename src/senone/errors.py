"""The exception for mistakes that a user can put right."""

from collections.abc import Collection
from itertools import islice


class SenoneError(Exception):
    """Bad input. The message names the file, the cause and the cure."""


def some(items: Collection[str], limit: int = 8) -> str:
    """List the first few of `items` for a message."""
    shown = ", ".join(islice(items, limit))
    return shown if len(items) <= limit else f"{shown} and {len(items) - limit:,} more"


def refuse_if_most_failed(faults: Collection[str], recordings: int) -> None:
    if 2 * len(faults) > recordings:
        raise SenoneError(f"Most of the audio is unreadable: {next(iter(faults))}")
