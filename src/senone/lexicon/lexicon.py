"""Pronunciation dictionaries."""

import re
import unicodedata
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from functools import cached_property
from itertools import accumulate

from senone.base.files import PathLike, read_lines
from senone.errors import SenoneError
from senone.text.words import fold

Pronunciation = tuple[str, ...]
Entries = Mapping[str, list[Pronunciation]]
Costs = dict[tuple[str, Pronunciation], float]

MAX_WORD_LENGTH = 200
_MOST_WHOLE_WORDS = 200  # A short list may well make each word one unit.

_ROW = re.compile(r"([^\t\n]*)\t([^\t\n]+)\t(\d{1,2}\.\d+)?\n")
_COMMENT = re.compile(r"^\s*(;;;|#+(\s|$)|##).*|\s#(\s.*|[^\W\d].*)?$")
_VARIANT = re.compile(r"(?<=.)\(\d+\)$")
_PROBABILITY = re.compile(r"\d*[.,]\d+(e-?\d+)?|\d+e-\d+")
_NUMBER = re.compile(rf"[01]|{_PROBABILITY.pattern}")
_OUTPUT_SYMBOL = re.compile(r"^\[\S*\]\s+")
_SLASHED = re.compile(r"^/(.+)/$")
_STRESSED = re.compile(r"(AA|AE|AH|AO|AW|AX|AY|EH|ER|EY|IH|IY|OW|OY|UH|UW)[012]", re.IGNORECASE)
_ARPABET = re.compile(r"[A-Za-z]{1,3}\d?")


@dataclass(frozen=True)
class Lexicon:
    """Folded words and their pronunciations. When it is empty, letters are the units."""

    text: str = ""  # A line per pronunciation, with tabs: the word, the phones and perhaps a cost.

    @staticmethod
    def of(entries: Entries, costs: Costs | None = None) -> "Lexicon":
        costs = costs or {}
        return Lexicon(
            "".join(
                f"{word}\t{' '.join(phones)}\t{costs.get((word, phones)) or ''}\n"
                for word, variants in entries.items()
                for phones in variants
            )
        )

    @cached_property
    def entries(self) -> "_Index":
        return _Index(self.text)

    def costs(self, word: str) -> dict[Pronunciation, float]:
        """Of each variant: how much rarer than the word's commonest training found it, in nats."""
        return {phones: float(cost or 0) for phones, cost in self.entries.rows(word)}

    def updated(self, other: "Lexicon") -> "Lexicon":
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

    def rows(self, word: str) -> Iterator[tuple[Pronunciation, str]]:
        at = self._starts.get(word, len(self._text))
        while (row := _ROW.match(self._text, at)) and row[1] == word:
            yield tuple(row[2].split(" ")), row[3]
            at = row.end()

    def __getitem__(self, word: str) -> list[Pronunciation]:
        if word not in self._starts:
            raise KeyError(word)
        return [phones for phones, _ in self.rows(word)]

    def __contains__(self, word: object) -> bool:
        return word in self._starts

    def __iter__(self) -> Iterator[str]:
        return iter(self._starts)

    def __len__(self) -> int:
        return len(self._starts)


def read_lexicon(path: PathLike, encoding: str | None = None) -> Lexicon:
    """Read lines of a word, optional probabilities (ignored), and its phones."""
    lines = [
        (number, unicodedata.normalize("NFC", entry))
        for number, line in enumerate(read_lines(path, encoding), 1)
        if (entry := _COMMENT.sub("", line).strip())
    ]
    separator = next((mark for mark in "\t,;" if _separates(mark, lines)), None)
    rows = [(number, _split(line, separator)) for number, line in lines]
    if not rows:
        raise SenoneError(f"{path}: the lexicon is empty. Each line is a word and its phones.")
    # A bare 0 or 1 is a probability only among others: elsewhere it is an X-SAMPA phone.
    seconds = [fields[1] for _, fields in rows if len(fields) > 2]
    is_weighted = any(map(_PROBABILITY.fullmatch, seconds)) or set(seconds) == {"1"}
    for number, fields in rows:
        while len(fields) > 1 and is_weighted and _NUMBER.fullmatch(fields[1]):
            del fields[1]
        if not 1 < len(fields) <= MAX_WORD_LENGTH:
            raise SenoneError(
                f"{path}, line {number}: {fields[0][:60]!r} needs 1 to {MAX_WORD_LENGTH} phones. "
                "Write the word, then its phones, with spaces between them."
            )
    phones_used = {phone for _, fields in rows for phone in fields[1:]}
    if len(phones_used) > max(0.7 * len(rows), _MOST_WHOLE_WORDS):
        raise SenoneError(
            f"{path}: nearly every word has phones of its own, such as {rows[-1][1][1][:60]!r}. "
            "Put a space between one phone and the next."
        )
    unstressed = _without_stress(phones_used)
    entries: dict[str, list[Pronunciation]] = {}
    for _, (word, *phones) in rows:
        variants = entries.setdefault(fold(_VARIANT.sub("", word)), [])
        if (pronunciation := tuple(unstressed[phone] for phone in phones)) not in variants:
            variants.append(pronunciation)
    return Lexicon.of(entries)


def _separates(mark: str, lines: list[tuple[int, str]]) -> bool:
    """Whether most lines have `mark` between the word and its phones."""
    gap = "" if mark == "\t" else " "
    marked = sum(
        mark in line[1:] and not (gap and gap in line.partition(mark)[0]) for _, line in lines
    )
    return 2 * marked > len(lines)


def _split(line: str, separator: str | None) -> list[str]:
    """An entry of several words has them before a separator, which must not make them phones."""
    if separator is None or separator not in line[1:]:
        word, rest = [*line.split(maxsplit=1), ""][:2]
    else:
        word, _, rest = line.partition(separator)
        if separator != "\t":
            word, rest = word.strip('"'), rest.replace(separator, " ").strip(' "')
    # HTK puts the word's printed form in brackets, and some lists put phones between slashes.
    rest = _SLASHED.sub(r"\1", _OUTPUT_SYMBOL.sub("", rest.strip()))
    return [" ".join(word.split()), *rest.split()]


def _without_stress(phones: set[str]) -> dict[str, str]:
    """Drop ARPAbet's stress digits. In other phone sets a digit is a tone or a phone."""
    numbered = [phone for phone in phones if phone[-1].isdigit() and _ARPABET.fullmatch(phone)]
    is_arpabet = all(_STRESSED.fullmatch(phone) for phone in numbered)
    return {p: p[:-1] if is_arpabet and _STRESSED.fullmatch(p) else p for p in phones}
