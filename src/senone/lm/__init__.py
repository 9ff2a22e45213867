"""N-gram language models, read from ARPA files or estimated from text."""

import itertools
import re
from collections.abc import Container, Iterable, Iterator, Sequence
from functools import lru_cache, partial

from senone.base.files import PathLike, iterate_lines
from senone.errors import SenoneError
from senone.lm.arpa import is_arpa, parse_arpa
from senone.lm.kneser_ney import estimate
from senone.lm.ngram import BEGIN, END, MARKERS, UNKNOWN, Grams, NGram
from senone.text.folding import fold
from senone.text.reader import Reader, Token, usual_words

__all__ = ["BEGIN", "END", "MARKERS", "UNKNOWN", "Grams", "NGram", "estimate", "read_lm"]

MAX_LM_BYTES = 1 << 30
_PREAMBLE_LINES = 1000
_REMEMBERED_LINES, _MOST_VARIED = 2000, 2000
_LONGEST_LINE = 4000
_PIECE = re.compile(r"(?s).{1,1000}(?:[.!?]\s|$)|.{1,1000}\s|.{1,1000}")


def read_lm(
    path: PathLike,
    known: Container[str] = (),
    encoding: str | None = None,
    language: str | None = None,
) -> NGram:
    """Read an ARPA model, or estimate a trigram from text with a sentence on each line."""
    lines = iterate_lines(path, encoding, MAX_LM_BYTES)
    start = list(itertools.islice(lines, _PREAMBLE_LINES))
    if is_arpa(start) or ".arpa" in str(path).lower()[-8:]:
        return parse_arpa(itertools.chain(start, lines), str(path))
    sentences = _sentences(itertools.chain(start, lines), Reader(known, language))
    if (first := next(sentences, None)) is None:
        raise SenoneError(f"{path}: holds no words. Give an ARPA model, or a sentence per line.")
    return estimate(
        itertools.chain([first], sentences),
        key=partial(fold, language=language),
        open_vocabulary=True,
        name=str(path),
    )


def _sentences(lines: Iterable[str], reader: Reader) -> Iterator[Sequence[str]]:
    """Each in its usual reading. Where a token is new, its other readings are added once."""
    seen: set[tuple[tuple[str, ...], ...]] = set()

    @lru_cache(_REMEMBERED_LINES)
    def read(line: str) -> tuple[list[Token], tuple[str, ...]]:
        tokens = reader(line)
        return tokens, tuple(usual_words(tokens))

    for line in itertools.chain.from_iterable(map(_pieces, lines)):
        tokens, usual = read(line)
        if usual:
            yield usual
        for at, (_, readings) in enumerate(tokens):
            if len(readings) > 1 and readings not in seen and len(seen) < _MOST_VARIED:
                seen.add(readings)
                before = usual_words(tokens[max(at - 2, 0) : at])
                after = usual_words(tokens[at + 1 : at + 3])
                yield from ([*before, *other, *after] for other in readings[1:] if other)


def _pieces(line: str) -> Iterable[str]:
    """A whole book may be on one line."""
    return [line] if len(line) <= _LONGEST_LINE else (m[0] for m in _PIECE.finditer(line))
