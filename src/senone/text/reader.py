"""The one reading of written text into spoken words. Where people differ, it gives every way."""

import html
import unicodedata
from collections import Counter
from collections.abc import Container, Iterable, Iterator, Sequence
from functools import cache, lru_cache
from typing import NamedTuple

import regex

from senone.text.expressions import BINDING_SPACE, expression_pattern, ways_to_read
from senone.text.folding import INVISIBLE, fold
from senone.text.notes import Passage, Said, passages
from senone.text.numerals import has_number_words, is_english, ordinals, ways_to_say
from senone.text.symbols import ENGLISH_ABBREVIATIONS, symbol_words
from senone.text.words import unquote, words_of

Reading = tuple[str, ...]

_CONTEXT = 12  # Characters on each side: enough for the name of a month.
_MAY_BE_SPECIAL = regex.compile(
    r"[\d%&+=°€$£@¼-¾⅓-⅞]|\p{Lu}[\p{Lu}.]|\b(?:[IVX]|[MDSJP][a-z]{1,3}|Ave|vs|etc)\b"
)
_OTHERS = (
    r"(?P<symbol>[%&+=°€$£@])"
    r"|(?<![\w'’.])(?P<capitals>[A-Z]{2,6}s?|(?:[A-Z]\.){2,}|[IVX]|[IVXLC]{7,9})(?![\w'’])"
    rf"|(?<![\w'’])(?P<short>(?i:{'|'.join(ENGLISH_ABBREVIATIONS)}))(?![\w'’])"
)
# Entities left from a web page, and signs that stand for two characters.
_ESCAPED = regex.compile(r"&#?\w{2,8};|[℃℉]")
_ROMAN = regex.compile(r"M{0,3}(?:C[MD]|D?C{0,3})(?:X[CL]|L?X{0,3})(?:I[XV]|V?I{0,3})")
_ROMAN_VALUES = {"I": 1, "V": 5, "X": 10, "L": 50, "C": 100, "D": 500, "M": 1000}
_NUMBERED = regex.compile(
    r"\b(?:chapter|part|book|volume|act|scene|section|war|phase|type)\s+$", regex.I
)


class Token(NamedTuple):
    """A word or an expression. Each reading is its spoken words; there are none if it is unsaid."""

    written: str
    readings: tuple[Reading, ...]  # The usual one first.

    @property
    def is_one_word(self) -> bool:
        return len(self.readings) == 1 and len(self.readings[0]) == 1

    @property
    def is_initialism(self) -> bool:
        """Whether it may be said as its letters."""
        return (
            self.readings[0] == (self.written,) and letter_names(self.written) in self.readings[1:]
        )

    def without_letters(self) -> Token:
        spelt = self.is_initialism and letter_names(self.written)
        return self._replace(readings=tuple(r for r in self.readings if r != spelt))


class Reader:
    """`known` holds a lexicon's folded words. Digits and symbols need a `language`.

    Threads may share one.
    """

    def __init__(self, known: Container[str] = (), language: str | None = None) -> None:
        self._known = known
        self._language = language
        self._expression = lru_cache(4096)(self._read_expression)

    def __call__(
        self, text: str, dropped: Counter[str] | None = None, has_notes: bool = True
    ) -> list[Token]:
        """`dropped` counts each kind of note, and each character, that is left out."""
        shown = unicodedata.normalize("NFC", _ESCAPED.sub(_unescape, text))
        plain = shown if shown.isascii() else INVISIBLE.sub("", shown)
        is_shouted, tokens = plain.isupper() and len(plain.split()) > 1, list[Token]()
        for passage in passages(plain, self._known) if has_notes else [Passage(plain)]:
            found = [] if passage.said == Said.NEVER else self._read(passage.text, is_shouted)
            tokens += found if passage.said == Said.SURELY else _optional(found, passage.said)
            if dropped is None:
                continue
            if passage.said in (Said.NEVER, Said.PROBABLY_NOT):
                dropped[passage.kind] += 1
            else:
                dropped += Counter("".join(passage.text.split())) - self._kept(found)
        if dropped is not None and plain != shown:
            dropped += Counter(shown) - Counter(plain)
        return tokens

    def closest_words(self, text: str, heard: str) -> list[str]:
        """`text`, with each token read as it was `heard`, if that is one of its ways."""
        found = f" {' '.join(map(fold, words_of(heard, self._known)))} "

        def closest(readings: Sequence[Reading]) -> Reading:
            present = (r for r in readings if r and f" {fold(' '.join(r))} " in found)
            return max(present, key=len, default=readings[0])

        return [word for token in self(text) for word in closest(token.readings)]

    def _kept(self, tokens: list[Token]) -> Counter[str]:
        kept = Counter("".join(token.written for token in tokens))
        for symbol in kept.keys() & set("%&+=°€$£@¢#"):
            is_in_a_word = any(symbol in "".join(token.readings[0]) for token in tokens)
            if not (
                is_in_a_word or is_english(self._language) or symbol_words(symbol, self._language)
            ):
                del kept[symbol]
        return kept

    def _read(self, text: str, is_shouted: bool) -> list[Token]:
        text, tokens, done = unquote(text, self._known), [], 0
        has_digits = any(map(str.isnumeric, text)) if _MAY_BE_SPECIAL.search(text) else None
        language = self._language if has_digits and has_number_words(self._language) else None
        for match in () if has_digits is None else _special(language).finditer(text):
            if readings := self._readings(match, text, is_shouted):
                tokens += self._words(text[done : match.start()])
                tokens.append(Token(match[0], tuple(dict.fromkeys(readings))))
                done = match.end()
        return tokens + self._words(text[done:])

    def _words(self, text: str) -> list[Token]:
        return [Token(word, ((word,),)) for word in words_of(text, self._known)]

    def _readings(self, match: regex.Match[str], text: str, is_shouted: bool) -> list[Reading]:
        """Nothing if it is an ordinary word, or a part of one, after all."""
        start, end = match.span()
        before, after = text[max(start - _CONTEXT, 0) : start], text[end : end + _CONTEXT]
        written = match[0]
        word = regex.search(r"\S*$", before)[0] + written + regex.match(r"\S*", after)[0]  # type: ignore[index]
        bare = word.strip('"“”„«»(),.;:?!')
        if bare != written and fold(bare) in self._known and fold(written) != fold(bare) + ".":
            return []
        listed: list[Reading] = [(written,)] if fold(written) in self._known else []
        if match.lastgroup == "capitals":
            return self._capitals(written, before, is_shouted)
        if match.lastgroup == "symbol":
            # In other languages, one that touches a word may be a letter or a morpheme's edge.
            is_inner = not is_english(self._language) and (
                before[-1:].isalpha() or after[:1].isalpha()
            )
            return listed + self._split([] if is_inner else symbol_words(written, self._language))
        if match.lastgroup == "short":
            is_title = is_english(self._language) and (written != written.upper() or is_shouted)
            if written.lower() == "no" and not regex.match(r"\.\s?\d", after):
                return []
            return listed + self._split(ENGLISH_ABBREVIATIONS[written.lower()]) if is_title else []
        if written[0].islower() and not is_english(self._language):  # Its digits may be tones.
            return []
        if not (written.isdecimal() or written[-1].isalpha()):
            before = after = ""
        return listed + self._expression(written, before, after)

    def _read_expression(self, written: str, before: str, after: str) -> list[Reading]:
        assert self._language
        return self._split(ways_to_read(written, self._language, before, after))

    def _capitals(self, written: str, before: str, is_shouted: bool) -> list[Reading]:
        """A word, a Roman numeral or an initialism. Where all is in capitals, they say little."""
        as_word = [tuple(words_of(written, self._known))]
        is_listed, letters = fold(written) in self._known, letter_names(written)
        numbers: list[Reading] = []
        is_plainly_roman = not written.strip("IVX") and (
            len(written) > 1 or _NUMBERED.search(before)
        )
        may_be_roman = not is_shouted and (
            len(written) > 1 or (written != "I" and "".join(before.split()[-1:]).istitle())
        )
        if (is_plainly_roman or may_be_roman) and _ROMAN.fullmatch(written):
            numbers = self._roman(written)
        can_spell = 1 < len(letters) <= 6 and all(fold(name[0]) in self._known for name in letters)
        spelt = [letters] * (can_spell and not (is_shouted and is_listed))
        if not (numbers or spelt):
            return []
        return numbers + as_word + spelt if is_plainly_roman else as_word + spelt + numbers

    def _roman(self, numeral: str) -> list[Reading]:
        values = [_ROMAN_VALUES[letter] for letter in numeral]
        number = sum(
            -v if v < later else v for v, later in zip(values, [*values[1:], 0], strict=True)
        )
        forms = ordinals(number, self._language)
        forms += [f"the {form}" for form in forms if is_english(self._language)]
        return self._split(ways_to_say(number, self._language) + forms)

    def _split(self, forms: Iterable[str]) -> list[Reading]:
        return [words for form in forms if (words := tuple(words_of(form, self._known)))]


def _unescape(match: regex.Match[str]) -> str:
    return unicodedata.normalize("NFKC", html.unescape(match[0]))


@cache
def _special(language: str | None) -> regex.Pattern[str]:
    """Without a language, digits stay as they are written."""
    expression = f"(?P<expression>{expression_pattern(language)})|" if language else ""
    return regex.compile(expression + _OTHERS)


def usual_words(tokens: Iterable[Token]) -> list[str]:
    return [word for token in tokens for word in token.readings[0]]


def letter_names(initialism: str) -> Reading:
    names = [letter for letter in initialism if letter.isupper()]
    return (*names[:-1], f"{names[-1]}'s") if names and initialism.endswith("s") else tuple(names)


def _optional(tokens: list[Token], said: Said) -> Iterator[Token]:
    for written, readings in tokens:
        yield Token(written, (*readings, ()) if said == Said.PROBABLY else ((), *readings))


def bound(text: str) -> str:
    """For text that will be read a word at a time: the spaces in an expression do not break."""
    return regex.sub(BINDING_SPACE, "\u00a0", text) if any(map(str.isdigit, text)) else text


def confidences_of(tokens: Sequence[Token], scored: Iterable[tuple[str, float]]) -> list[float]:
    """Each token's, from a recogniser's words. They are all 1 if those are not of this text."""
    letters = [(c, chance) for word, chance in scored for c in fold(word) if c.isalnum()]
    heard, at, chances = "".join(letter for letter, _ in letters), 0, []
    for token in tokens:
        spelling = "".join(filter(str.isalnum, fold(token.written)))
        if (at := heard.find(spelling, at)) < 0:
            return [1.0] * len(tokens)
        chances.append(min((chance for _, chance in letters[at : at + len(spelling)]), default=1.0))
        at += len(spelling)
    return chances
