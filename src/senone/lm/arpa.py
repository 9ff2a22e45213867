"""The ARPA format for n-gram models."""

import math
import re
import unicodedata
from collections.abc import Iterable, Iterator

import numpy as np

from senone.errors import SenoneError
from senone.lm.ngram import BEGIN, END, MARKERS, MAX_ORDER, Grams, NGram, check_size

_COUNT = re.compile(r"ngram\s+(\d{1,3})\s*=\s*(\d{1,12})", re.IGNORECASE)
_SECTION = re.compile(r"\\\d+-grams:|\\end\\|\\data\\", re.IGNORECASE)
_SPARE_WORDS = 10_000  # People add words to a file, and leave its counts as they were.
_SEPARATOR = re.compile(r"[ \t]+")  # Any other space is part of a word.
_IMPOSSIBLE = -99.0


def is_arpa(lines: list[str]) -> bool:
    return any(_SECTION.fullmatch(line.strip()) for line in lines if "\\" in line)


def parse_arpa(lines: Iterable[str], name: str) -> NGram:
    reader = _Reader(lines, name)
    line = next((line for line in reader if line.lower() == "\\data\\"), None)
    if line is None:
        raise reader.fault("the \\data\\ line is missing")
    counts: list[int] = []
    while (match := _COUNT.fullmatch(line := reader.take())) and int(match[1]) == len(counts) + 1:
        counts.append(int(match[2]))
    if not 1 <= len(counts) <= MAX_ORDER:
        raise reader.fault(f"expected 'ngram N=COUNT' for 1 to {MAX_ORDER} orders")
    check_size(sum(counts), name)
    index = {marker: number for number, marker in enumerate(MARKERS)}
    orders = []
    for n, count in enumerate(counts, 1):
        if count == 0 and line.lower() != f"\\{n}-grams:":
            break
        if line.lower() != f"\\{n}-grams:":
            raise reader.fault(f"expected \\{n}-grams:")
        words: list[int] = []
        logs: list[float] = []
        while not (line := reader.take()).startswith("\\"):
            fields = _SEPARATOR.split(line)
            try:
                probability, backoff = fields[0], fields[n + 1] if len(fields) > n + 1 else "0"
                logs += _logarithm(probability), _logarithm(backoff)
                if not n + 1 <= len(fields) <= n + 2:
                    raise ValueError
            except ValueError:
                raise reader.fault(f"expected a log probability and {n} word(s)") from None
            words += (_number(word, index) for word in fields[1 : n + 1])
            if len(words) > 2 * n * count + _SPARE_WORDS:
                raise reader.fault(f"found far more than the {count} declared {n}-grams")
        if len(words) < count * n:
            raise reader.fault(f"found {len(words) // n} of the {count} declared {n}-grams")
        costs, backoffs = (-math.log(10) * np.array(logs)).astype(np.float32).reshape(-1, 2).T
        orders.append(Grams(np.array(words, np.int32).reshape(-1, n), costs, backoffs))
    if line.lower() != "\\end\\":
        raise reader.fault("expected \\end\\")
    return NGram(tuple(index), tuple(orders))


def _logarithm(field: str) -> float:
    value = float(field)
    if not value <= -_IMPOSSIBLE + 1:
        raise ValueError
    return max(value, _IMPOSSIBLE)


def _number(word: str, index: dict[str, int]) -> int:
    if word in ("<S>", "</S>"):
        return BEGIN if word == "<S>" else END
    return index.setdefault(unicodedata.normalize("NFC", word), len(index))


class _Reader:
    """Gives the lines that are not blank, and knows where it is."""

    def __init__(self, lines: Iterable[str], name: str) -> None:
        self._lines = enumerate(lines, 1)
        self._name = name
        self._number = 0

    def __iter__(self) -> Iterator[str]:
        return self

    def __next__(self) -> str:
        for number, line in self._lines:
            if line := line.strip(" \t"):
                self._number = number
                return line
        raise StopIteration

    def take(self) -> str:
        if (line := next(self, None)) is None:
            raise self.fault("the file ends before \\end\\")
        return line

    def fault(self, cause: str) -> SenoneError:
        return SenoneError(
            f"{self._name}, line {self._number}: {cause}. "
            "The ARPA file is truncated or damaged; copy or build it again."
        )
