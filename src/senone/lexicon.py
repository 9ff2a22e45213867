"""Pronunciation dictionaries."""

import re
import sys
import unicodedata
from dataclasses import dataclass
from functools import cached_property

from senone.errors import SenoneError
from senone.files import PathLike, read_lines
from senone.text import fold

Pronunciation = tuple[str, ...]
Entries = dict[str, list[Pronunciation]]
Costs = dict[tuple[str, Pronunciation], float]

MAX_WORD_LENGTH = 200

_ROW = re.compile(r"^([^\t\n]*)\t([^\t\n]+)\t(\d{1,2}\.\d+)?$", re.MULTILINE)
_COMMENT = re.compile(r"^\s*(;;;|#+(\s|$)|##).*|\s#(\s.*|[^\W\d].*)?$")
_VARIANT = re.compile(r"(?<=.)\(\d+\)$")
_PROBABILITY = re.compile(r"\d*[.,]\d+(e-?\d+)?|\d+e-\d+")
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

    @property
    def entries(self) -> Entries:
        return self._parsed[0]

    @property
    def costs(self) -> Costs:
        """Of the variants that training heard less often than their word's commonest."""
        return self._parsed[1]

    @cached_property
    def _parsed(self) -> tuple[Entries, Costs]:
        """Parsed on first use, since recognising with a cached graph needs none of it."""
        entries: Entries = {}
        costs: Costs = {}
        for word, spelt, cost in _ROW.findall(self.text):
            phones = tuple(map(sys.intern, spelt.split(" ")))
            entries.setdefault(word, []).append(phones)
            if cost:
                costs[word, phones] = float(cost)
        return entries, costs


def read_lexicon(path: PathLike, encoding: str | None = None) -> Lexicon:
    """Read lines of a word, optional probabilities (ignored), and its phones."""
    lines = [
        (number, unicodedata.normalize("NFC", entry))
        for number, line in enumerate(read_lines(path, encoding), 1)
        if (entry := _COMMENT.sub("", line).strip())
    ]
    split = _split_at_tab if all("\t" in line for _, line in lines) else str.split
    rows = [(number, split(line)) for number, line in lines]
    if not rows:
        raise SenoneError(f"{path}: the lexicon is empty. Each line is a word and its phones.")
    # A bare 1 is a probability only in a column of them: elsewhere it is an X-SAMPA phone.
    has_column = all(len(f) > 2 and (f[1] in "01" or _PROBABILITY.fullmatch(f[1])) for _, f in rows)
    for number, fields in rows:
        del fields[1 : 1 + has_column]
        while len(fields) > 1 and _PROBABILITY.fullmatch(fields[1]):
            del fields[1]
        if not 1 < len(fields) <= MAX_WORD_LENGTH:
            raise SenoneError(
                f"{path}, line {number}: {fields[0][:60]!r} needs 1 to {MAX_WORD_LENGTH} phones. "
                "Write the word, then its phones, with spaces between them."
            )
    unstressed = _without_stress({phone for _, fields in rows for phone in fields[1:]})
    entries: Entries = {}
    for _, (word, *phones) in rows:
        variants = entries.setdefault(fold(_VARIANT.sub("", word)), [])
        if (pronunciation := tuple(unstressed[phone] for phone in phones)) not in variants:
            variants.append(pronunciation)
    return Lexicon.of(entries)


def _split_at_tab(line: str) -> list[str]:
    """An entry of several words has them before a tab, which must not make them phones."""
    head, _, rest = line.partition("\t")
    return [" ".join(head.split()), *rest.split()]


def _without_stress(phones: set[str]) -> dict[str, str]:
    """Drop ARPAbet's stress digits. In other phone sets a digit is a tone or a phone."""
    numbered = [phone for phone in phones if phone[-1].isdigit() and _ARPABET.fullmatch(phone)]
    is_arpabet = all(_STRESSED.fullmatch(phone) for phone in numbered)
    return {p: p[:-1] if is_arpabet and _STRESSED.fullmatch(p) else p for p in phones}
