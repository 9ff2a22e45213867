"""Pronunciation dictionaries."""

import re
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from functools import cached_property
from itertools import accumulate

from senone.text.folding import fold_loosely

Pronunciation = tuple[str, ...]
Entries = Mapping[str, list[Pronunciation]]
Costs = dict[tuple[str, Pronunciation], float]

MAX_WORD_LENGTH = 200

_ROW = re.compile(r"([^\t\n]*)\t([^\t\n]+)\t(\d{1,2}\.\d+)?\n")


@dataclass(frozen=True)
class Lexicon:
    """Folded words and their pronunciations. When it is empty, letters are the units."""

    text: str = ""  # A line per pronunciation, with tabs: the word, the phones and perhaps a cost.

    @staticmethod
    def of(entries: Entries, costs: Costs | None = None) -> Lexicon:
        costs = costs or {}
        return Lexicon(
            "".join(
                f"{word}\t{' '.join(phones)}\t{costs.get((word, phones)) or ''}\n"
                for word, variants in entries.items()
                for phones in variants
            )
        )

    @cached_property
    def entries(self) -> _Index:
        return _Index(self.text)

    def costs(self, word: str) -> dict[Pronunciation, float]:
        """Of each variant: how much rarer than the word's commonest training found it, in nats."""
        return {phones: float(cost or 0) for phones, cost in self.entries.rows(word)}

    def updated(self, other: Lexicon) -> Lexicon:
        """With the words of `other` in place of its own."""
        lines = self.text.split("\n")[:-1]
        kept = (f"{line}\n" for line in lines if line.partition("\t")[0] not in other.entries)
        return Lexicon("".join(kept) + other.text)


class _Index(Mapping[str, list[Pronunciation]]):
    """Parses a word's lines when they are asked for, since a grammar needs few of them."""

    def __init__(self, text: str) -> None:
        self._text = text

    @cached_property
    def _starts(self) -> dict[str, int]:
        """Where each word's first line is. Its others follow."""
        lines = self._text.split("\n")[:-1]
        starts = [0, *accumulate(len(line) + 1 for line in lines)]
        found: dict[str, int] = {}
        for line, start in zip(lines, starts, strict=False):
            found.setdefault(line.partition("\t")[0], start)
        return found

    @cached_property
    def _by_loose_spelling(self) -> dict[str, str]:
        return {fold_loosely(word): word for word in reversed(self._starts) if not word.isascii()}

    def _listed_as(self, word: str) -> str | None:
        """A word that is not listed may be, with or without marks that are optional."""
        if word in self._starts:
            return word
        return None if word.isascii() else self._by_loose_spelling.get(fold_loosely(word))

    def rows(self, word: str) -> Iterator[tuple[Pronunciation, str]]:
        word = self._listed_as(word) or word
        at = self._starts.get(word, len(self._text))
        while (row := _ROW.match(self._text, at)) and row[1] == word:
            yield tuple(row[2].split(" ")), row[3]
            at = row.end()

    def __getitem__(self, word: str) -> list[Pronunciation]:
        if word not in self:
            raise KeyError(word)
        return [phones for phones, _ in self.rows(word)]

    def __contains__(self, word: object) -> bool:
        return word in self._starts or (isinstance(word, str) and self._listed_as(word) is not None)

    def __iter__(self) -> Iterator[str]:
        return iter(self._starts)

    def __len__(self) -> int:
        return len(self._starts)
