"""Splits text into words as they are written, without their punctuation."""

import unicodedata
from collections.abc import Container, Iterator
from itertools import pairwise

import regex

from senone.text.folding import INVISIBLE, fold

_ANNOTATION = regex.compile(r"\[[^\[\]]*\]|<[^<>\s]*>")
# Unicode counts tone letters and the modifier colon as symbols.
_INITIAL = r"[\p{L}\p{N}\u02e5-\u02e9\ua789\ua78a]"
_LETTER = rf"(?:{_INITIAL}|[\p{{M}}׳])"
_APOSTROPHES = "'’‘´`"
_APOSTROPHE = f"[{_APOSTROPHES}]"
# Inside a word these are spelling: o'clock, well-known, ta:ta, col·lecció, a.m., צה״ל
_JOINER = rf'(?:{_APOSTROPHE}+|[-‐‑:·.״\u200c\u200d]|(?<=\p{{Hebrew}})"(?=\p{{Hebrew}}))'
_BODY = rf"{_INITIAL}{_LETTER}*(?:{_JOINER}{_LETTER}+)*"
_WORD = regex.compile(rf"{_APOSTROPHE}?{_BODY}{_APOSTROPHE}?")
# With no lexicon to ask, a mark that is hard against a small letter is a click or a glottal stop.
_CLICK = r"(?:[!?|≠]{1,2}(?=\p{Ll}))"
_SPELT_WORD = regex.compile(
    rf"{_APOSTROPHE}?(?:{_CLICK}|(?<!\S)[!|≠]{{1,2}}(?=\p{{Lu}}))?{_BODY}(?:{_CLICK}{_BODY})*"
    rf"{_APOSTROPHE}?"
)
_LONG_VOWEL = regex.compile(r"(?<=[aeiouyɐ-ɒɔɘ-ɜɨɪɯɵʉʊʌæøœ]\p{M}*):", regex.IGNORECASE)
_SURELY_LONG = regex.compile(rf"{_LONG_VOWEL.pattern}[\p{{Ll}},.;?!]")
_INNER_GLOTTAL = regex.compile(rf"{_APOSTROPHE}(?!(?:[stdm]|re|ve|ll)\b)")
_MARKS = r"[\p{M}\p{Lm}\u02e5-\u02e9\ua700-\ua71f\ua789:\p{N}--[ˈˌʻʼʽʾʿˀ'ーๆ々]]"
_ATTACHED = regex.compile(rf"{_MARKS}+", regex.V1)
_TIES = "\u035c\u0361"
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


def split_words(text: str, known: Container[str] = (), by_character: bool = False) -> list[str]:
    """The words of `text` as spelt there, without punctuation, [notes] or <tags>.

    `known` holds folded words. It decides where punctuation is part of a spelling, and how to
    split scripts that have no spaces, unless those are to be split `by_character`.
    """
    text = _ANNOTATION.sub(" ", INVISIBLE.sub("", unicodedata.normalize("NFC", text)))
    return words_of(unquote(text, known), known, by_character)


def unquote(text: str, known: Container[str]) -> str:
    """Without the apostrophes that are quotation marks. Others are letters, or part of a word."""

    def inside(match: regex.Match[str]) -> str:
        first, last = match[0].split()[0].rstrip(_CLOSING), match[1].split()[-1:]
        has_glottals = not known and match[1].islower() and any(map(_INNER_GLOTTAL.search, last))
        return match[0] if fold(first) in known or has_glottals else f" {match[1]} "

    return _QUOTED.sub(inside, text)


def words_of(text: str, known: Container[str], by_character: bool = False) -> list[str]:
    """As `split_words`, for text that has no notes or quotation marks left."""
    # Text that is punctuated has capitals too.
    has_long_vowels = (
        ":" in text and not known and bool(text.islower() or _SURELY_LONG.search(text))
    )
    words: list[str] = []
    for token in text.split():
        for part in [token] if token.isalpha() else _strip(token, known, has_long_vowels):
            if part.isascii():
                words.append(part)
            else:
                words += _split_unspaced(part, () if by_character else known)
    return words


def _strip(token: str, known: Container[str], has_long_vowels: bool) -> list[str]:
    """A word that is listed with its punctuation keeps it, but for the stop of a sentence."""
    if not known:
        return [
            word[0] + ":" * bool(has_long_vowels and _LONG_VOWEL.match(token, word.end()))
            for word in _SPELT_WORD.finditer(token)
        ]
    bare = token.lstrip(_OPENING).rstrip(_CLOSING)
    for candidate in (bare + ":", bare, bare + ".", bare + "?", bare + "!", token):
        is_word = candidate is bare or _WORD.search(candidate)
        if candidate in token and is_word and fold(candidate) in known:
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
    return tuple(letter for letter in spelt if letter not in "-._\u200c\u200d\u0640")


def continues_sound(before: str, letter: str) -> bool:
    """Whether `letter` only modifies the sound spelt `before`: by a diacritic, length or tone."""
    is_vowel_sign = unicodedata.name(letter[0], "").count("VOWEL SIGN")  # A sound of its own.
    return before[-1] in _TIES or (_ATTACHED.fullmatch(letter) is not None and not is_vowel_sign)
