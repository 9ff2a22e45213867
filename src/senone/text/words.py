"""Splits transcripts into words, and decides when two spellings are the same word."""

import unicodedata
from collections.abc import Container, Iterator
from itertools import pairwise

import regex

# The Turkish capital İ folds to i and a combining dot, which would never match a typed i.
_UNIFIED = str.maketrans(dict.fromkeys("’‘ʼ´`", "'") | dict.fromkeys("‐‑", "-") | {"İ": "i"})
# Armenian writes its question and stress marks inside the word.
_IGNORED = regex.compile(
    r"[\p{Cf}\p{Variation_Selector}\u055b\u055c\u055e--[\u200b-\u200d]]", regex.V1
)
_ANNOTATION = regex.compile(r"\[[^\[\]]*\]|<[^<>\s]*>")
# Unicode counts tone letters and the modifier colon as symbols.
_INITIAL = r"[\p{L}\p{N}\u02e5-\u02e9\ua789\ua78a]"
_LETTER = rf"(?:{_INITIAL}|[\p{{M}}׳])"
_APOSTROPHES = "'’‘´`"
_APOSTROPHE = f"[{_APOSTROPHES}]"
# Inside a word these are spelling: o'clock, well-known, ta:ta, col·lecció, a.m., צה״ל
_JOINER = rf'(?:{_APOSTROPHE}+|[-‐‑:·.״\u200c\u200d]|(?<=\p{{Hebrew}})"(?=\p{{Hebrew}}))'
_WORD = regex.compile(rf"{_APOSTROPHE}?{_INITIAL}{_LETTER}*(?:{_JOINER}{_LETTER}+)*{_APOSTROPHE}?")
_QUOTED = regex.compile(
    rf"(?<!{_LETTER}){_APOSTROPHE}((?:[^{_APOSTROPHES}]|(?<={_LETTER}){_APOSTROPHE}(?={_LETTER}))+)"
    rf"{_APOSTROPHE}(?!{_LETTER})"
)
_OPENING, _CLOSING = '"“„«(¿¡', '.,;:?!"”»)'
_UNSPACED = (
    r"[\p{Han}\p{Hiragana}\p{Katakana}ー\p{Script=Thai}\p{Script=Lao}\p{Script=Khmer}"
    r"\p{Script=Myanmar}]"
)
_UNSPACED_RUN = regex.compile(rf"((?:{_UNSPACED}\p{{M}}*)+)")
_LONGEST_UNSPACED_WORD = 12


def fold(word: str) -> str:
    """The form in which words are compared: case, Unicode form and apostrophes are unified."""
    if word.isascii():
        return word.lower().replace("`", "'")
    unified = _IGNORED.sub("", unicodedata.normalize("NFC", word)).translate(_UNIFIED)
    return unicodedata.normalize("NFC", unified.casefold())


def split_words(text: str, known: Container[str] = (), by_character: bool = False) -> list[str]:
    """The words of `text` as spelt there, without punctuation, [notes] or <tags>.

    `known` holds folded words. It decides where punctuation is part of a spelling, and how to
    split scripts that have no spaces, unless those are to be split `by_character`.
    """
    text = _ANNOTATION.sub(" ", _IGNORED.sub("", unicodedata.normalize("NFC", text)))
    dictionary = () if by_character else known

    def unquote(match: regex.Match[str]) -> str:
        """An apostrophe that begins a listed word is a letter, and opens no quotation."""
        return match[0] if fold(match[0].split()[0].rstrip(_CLOSING)) in known else match[1]

    words: list[str] = []
    for token in _QUOTED.sub(unquote, text).split():
        parts = [token] if token.isalpha() else _strip_punctuation(token, known)
        for part in parts:
            words.extend([part] if part.isascii() else _split_unspaced(part, dictionary))
    return words


def _strip_punctuation(token: str, known: Container[str]) -> list[str]:
    bare = token.lstrip(_OPENING).rstrip(_CLOSING)
    if fold(bare) in known:
        return [bare]
    for candidate in (bare + ".", token):
        if candidate in token and _WORD.search(candidate) and fold(candidate) in known:
            return [candidate]
    parts: list[str] = _WORD.findall(token)
    return [piece for part in parts for piece in _known_pieces(part, known)]


def _known_pieces(word: str, known: Container[str]) -> list[str]:
    pieces = regex.split(r"[-‐‑:.]", word.strip(_APOSTROPHES))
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
