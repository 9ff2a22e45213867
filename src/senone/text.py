"""Splits transcripts into words, and decides when two spellings are the same word."""

import unicodedata
from collections.abc import Container, Iterator
from itertools import pairwise

import regex

# The Turkish capital İ folds to i and a combining dot, which would never match a typed i.
_UNIFIED = str.maketrans({"’": "'", "‘": "'", "ʼ": "'", "‐": "-", "‑": "-", "İ": "i"})
_INVISIBLE = regex.compile(r"[\p{Cf}--[\u200b-\u200d]]", regex.V1)
_ANNOTATION = regex.compile(r"\[[^\[\]]*\]|<[^<>]*>")
_LETTER = r"[\p{L}\p{M}\p{N}]"
_APOSTROPHE = "['’‘]"
# Inside a word these are spelling: o'clock, well-known, ta:ta, col·lecció, a.m.
_JOINER = r"(?:['’‘]+|[-‐‑:·.\u200c\u200d])"
_WORD = regex.compile(rf"{_APOSTROPHE}?{_LETTER}+(?:{_JOINER}{_LETTER}+)*{_APOSTROPHE}?")
_QUOTED = regex.compile(
    rf"(?<!{_LETTER}){_APOSTROPHE}((?:[^'’‘]|(?<={_LETTER}){_APOSTROPHE}(?={_LETTER}))+)"
    rf"{_APOSTROPHE}(?!{_LETTER})"
)
_UNSPACED = (
    r"[\p{Han}\p{Hiragana}\p{Katakana}ー\p{Script=Thai}\p{Script=Lao}\p{Script=Khmer}"
    r"\p{Script=Myanmar}]"
)
_UNSPACED_RUN = regex.compile(rf"((?:{_UNSPACED}\p{{M}}*)+)")
_LONGEST_UNSPACED_WORD = 12


def fold(word: str) -> str:
    """The form in which words are compared: case, Unicode form and apostrophes are unified."""
    if word.isascii():
        return word.lower()
    unified = _INVISIBLE.sub("", unicodedata.normalize("NFC", word)).translate(_UNIFIED)
    return unicodedata.normalize("NFC", unified.casefold())


def split_words(text: str, known: Container[str] = (), by_character: bool = False) -> list[str]:
    """The words of `text` as spelt there, without punctuation, [notes] or <tags>.

    `known` holds folded words. It decides where punctuation is part of a spelling, and how to
    split scripts that have no spaces, unless those are to be split `by_character`.
    """
    text = _ANNOTATION.sub(" ", _INVISIBLE.sub("", unicodedata.normalize("NFC", text)))
    dictionary = () if by_character else known
    words: list[str] = []
    for token in _QUOTED.sub(r"\1", text).split():
        parts = [token] if token.isalpha() else _strip_punctuation(token, known)
        for part in parts:
            words.extend([part] if part.isascii() else _split_unspaced(part, dictionary))
    return words


def _strip_punctuation(token: str, known: Container[str]) -> list[str]:
    parts: list[str] = _WORD.findall(token)
    if all(fold(part) in known for part in parts):
        return parts
    for candidate in (token, token.rstrip(',;?!"”»)'), token.rstrip('.,;?!"”»)')):
        if fold(candidate) in known:
            return [candidate]
    return [piece for part in parts for piece in _known_pieces(part, known)]


def _known_pieces(word: str, known: Container[str]) -> list[str]:
    pieces = regex.split(r"[-‐‑:.]", word.strip("'’‘"))
    splits = fold(word) not in known and all(fold(piece) in known for piece in pieces)
    return pieces if splits else [word]


def _split_unspaced(word: str, known: Container[str]) -> Iterator[str]:
    for index, run in enumerate(_UNSPACED_RUN.split(word)):
        if index % 2 == 0:
            if regex.search(_LETTER, run):
                yield run
            continue
        characters = regex.findall(r"\X", run)
        start = 0
        while start < len(characters):
            ends = range(min(len(characters), start + _LONGEST_UNSPACED_WORD), start + 1, -1)
            end = next((e for e in ends if "".join(characters[start:e]) in known), start + 1)
            yield "".join(characters[start:end])
            start = end


def is_unspaced(word: str) -> bool:
    """Whether `word` is in a script that is written without spaces."""
    return not word.isascii() and _UNSPACED_RUN.fullmatch(word) is not None


def join_words(words: list[str]) -> str:
    """Join words with spaces, except between two of a script that has none."""
    pieces = words[:1]
    for before, word in pairwise(words):
        pieces.append(word if is_unspaced(before) and is_unspaced(word) else " " + word)
    return "".join(pieces)


def letters(word: str) -> tuple[str, ...]:
    """The letters of a folded word. Hangul syllables are taken apart."""
    spelt = regex.sub(r"\p{Hangul}+", lambda run: unicodedata.normalize("NFD", run[0]), word)
    return tuple(letter for letter in spelt if letter not in "-._\u200c\u200d")
