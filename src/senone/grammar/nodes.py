"""What every grammar format is parsed into."""

from dataclasses import dataclass
from enum import IntEnum
from typing import NamedTuple


class Meaning(IntEnum):
    INTENT = 0  # `name` is the intent.
    VALUE = 1  # The slot `name` gets `value`.
    OPEN = 2  # The words from here on may become a slot's value.
    CLOSE = 3  # The slot `name` gets the words since the matching OPEN.
    DEFAULT = 4  # The slot `name` gets `value`, if it has none.


class Tag(NamedTuple):
    """Says nothing, and marks each path through it with a meaning."""

    meaning: Meaning
    name: str = ""
    value: str = ""  # As JSON.


@dataclass(eq=False)
class Series:
    items: list[Node]


@dataclass(eq=False)
class Choice:
    items: list[Node]


@dataclass(eq=False)
class AnyOrder:
    items: list[Node]


@dataclass(eq=False)
class Repeat:
    """Once or more."""

    item: Node


@dataclass(eq=False)
class Rule:
    """`name` is for messages. The body may refer to the rule itself, as its last item."""

    name: str
    body: Node = ""


# Text joins the text around it into one word unless there is a space: light[s] is two words.
Node = str | Tag | Series | Choice | AnyOrder | Repeat | Rule


def optional(node: Node) -> Node:
    return Choice([node, ""])


class GrammarError(Exception):
    """A fault in a grammar, whose file the reader adds to the message."""
