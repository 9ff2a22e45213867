"""Reads pronunciation dictionaries, in the forms that people keep them."""

import re
import unicodedata
from collections import Counter

from senone.base.files import PathLike, iterate_lines
from senone.errors import SenoneError
from senone.lexicon.lexicon import MAX_WORD_LENGTH, Lexicon, Pronunciation
from senone.text.folding import fold

MAX_ENTRIES = 2_000_000
_MOST_WHOLE_WORDS = 200  # A short list may well make each word one unit.
_SAMPLED_LINES, _LEAST_SHARE_OF_ROWS = 2000, 0.9

_COMMENT = re.compile(r"^\s*(;;;|#+(\s|$)|##).*|\s#(\s.*|[^\W\d].*)?$")
_VARIANT = re.compile(r"(?<=.)\(\d+\)$")
_PROBABILITY = re.compile(r"\d*[.,]\d+(e-?\d+)?|\d+e-\d+")
_NUMBER = re.compile(rf"[01]|{_PROBABILITY.pattern}")
_OUTPUT_SYMBOL = re.compile(r"^\[\S*\]\s+")
_ENCLOSED = re.compile(r"/([^/]+)/|\[([^\[\]]+)\]")
_ENCLOSED_VARIANTS = re.compile(rf"(?:(?:{_ENCLOSED.pattern})[\s,;|~]*)+")
_COMMA = re.compile(r"(?<=\S)[,;]\s+")
_PART_OF_SPEECH = re.compile(
    r"(?<=\S)\s+\(?(?:noun|verb|adjective|adverb|pronoun|preposition)\)?(?=\s+\S)", re.IGNORECASE
)
_STRESSED = re.compile(r"(AA|AE|AH|AO|AW|AX|AY|EH|ER|EY|IH|IY|OW|OY|UH|UW)[012]", re.IGNORECASE)
_ARPABET = re.compile(r"[A-Za-z]{1,3}\d?")


def read_lexicon(
    path: PathLike, encoding: str | None = None, language: str | None = None
) -> Lexicon:
    """Read lines of a word and its phones. Probabilities and parts of speech are passed over."""
    lines = [
        (number, unicodedata.normalize("NFC", entry))
        for number, line in enumerate(iterate_lines(path, encoding, most_lines=MAX_ENTRIES), 1)
        if (entry := _COMMENT.sub("", line).strip())
    ]
    separator = next((mark for mark in "\t,;" if _separates(mark, lines)), None)
    rows = [
        (number, fields)
        for number, line in _without_other_columns(lines, separator, path)
        for fields in _split(line, separator)
    ]
    if not rows:
        raise SenoneError(f"{path}: the lexicon is empty. Each line is a word and its phones.")
    # A bare 0 or 1 is a probability only among others: elsewhere it is an X-SAMPA phone.
    seconds = [fields[1] for _, fields in rows if len(fields) > 2]
    is_weighted = any(map(_PROBABILITY.fullmatch, seconds)) or set(seconds) == {"1"}
    for number, fields in rows:
        while len(fields) > 1 and is_weighted and _NUMBER.fullmatch(fields[1]):
            del fields[1]
        if len(fields) > 2 and _PROBABILITY.fullmatch(fields[-1]):
            del fields[-1]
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
        variants = entries.setdefault(fold(_VARIANT.sub("", word), language), [])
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


def _split(line: str, separator: str | None) -> list[list[str]]:
    """An entry of several words has them before a separator, which must not make them phones."""
    if separator is None or separator not in line[1:]:
        word, rest = [*line.split(maxsplit=1), ""][:2]
    else:
        word, _, rest = line.partition(separator)
        if separator != "\t":
            word, rest = word.strip('"'), rest.replace(separator, " ").strip(' "')
    # HTK puts the word's printed form in brackets. Dictionaries put each variant between slashes.
    rest = _OUTPUT_SYMBOL.sub("", rest.strip())
    variants = [rest]
    if _ENCLOSED_VARIANTS.fullmatch(rest):
        variants = [slashed or bracketed for slashed, bracketed in _ENCLOSED.findall(rest)]
    elif separator == "\t" and _COMMA.search(rest):
        variants = _COMMA.split(rest)
    return [[" ".join(word.split()), *phones.split()] for phones in variants]


def _without_other_columns(
    lines: list[tuple[int, str]], separator: str | None, path: PathLike
) -> list[tuple[int, str]]:
    """Phones that have spaces between them are one column, and any other is not phones."""
    if separator is None:
        return [(number, _PART_OF_SPEECH.sub("", line, count=1)) for number, line in lines]
    sample = [line.split(separator) for _, line in lines[:: len(lines) // _SAMPLED_LINES + 1]]
    ((width, rows),) = Counter(map(len, sample)).most_common(1)
    if width < 3 or rows < _LEAST_SHARE_OF_ROWS * len(sample):
        return lines
    spaced = Counter(
        at for cells in sample for at, cell in enumerate(cells) if at and " " in cell.strip()
    )
    columns = [at for at, count in spaced.items() if 2 * count >= len(sample)]
    if not spaced or (
        separator != "\t" and width > 2 and any("/" in cells[1] for cells in sample if cells[1:])
    ):
        return lines  # Each phone has a column, or the separator also divides variants.
    if len(columns) > 1:
        raise SenoneError(
            f"{path}: columns {columns[0] + 1} and {columns[1] + 1} could both be the phones. Keep "
            "one, and put each variant on a line of its own."
        )
    column, kept = (columns or [spaced.most_common(1)[0][0]])[0], []
    for number, line in lines:
        cells = line.split(separator)
        kept.append(
            (
                number,
                separator.join((cells[0], cells[min(column, len(cells) - 1)]))
                if cells[1:]
                else line,
            )
        )
    return kept


def _without_stress(phones: set[str]) -> dict[str, str]:
    """Drop ARPAbet's stress digits. In other phone sets a digit is a tone or a phone."""
    numbered = [phone for phone in phones if phone[-1].isdigit() and _ARPABET.fullmatch(phone)]
    is_arpabet = all(_STRESSED.fullmatch(phone) for phone in numbered)
    return {p: p[:-1] if is_arpabet and _STRESSED.fullmatch(p) else p for p in phones}
