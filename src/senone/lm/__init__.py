"""N-gram language models, read from ARPA files or estimated from text."""

from collections.abc import Container

from senone.base.files import PathLike, read_lines
from senone.errors import SenoneError
from senone.lm.arpa import is_arpa, parse_arpa
from senone.lm.kneser_ney import estimate
from senone.lm.ngram import BEGIN, END, MARKERS, UNKNOWN, Grams, NGram
from senone.text.numerals import speak_numbers
from senone.text.words import split_words

__all__ = ["BEGIN", "END", "MARKERS", "UNKNOWN", "Grams", "NGram", "estimate", "read_lm"]


def read_lm(
    path: PathLike,
    known: Container[str] = (),
    encoding: str | None = None,
    language: str | None = None,
) -> NGram:
    """Read an ARPA model, or estimate a trigram from text with a sentence on each line."""
    lines = read_lines(path, encoding)
    if is_arpa(lines) or ".arpa" in str(path).lower()[-8:]:
        return parse_arpa(lines, str(path))
    sentences = [
        words for line in lines if (words := split_words(speak_numbers(line, language), known))
    ]
    if not sentences:
        raise SenoneError(f"{path}: holds no words. Give an ARPA model, or a sentence per line.")
    return estimate(sentences, open_vocabulary=True)
