"""Turns digits into the words that a speaker says."""

import contextlib
from decimal import Decimal
from functools import cache
from typing import TYPE_CHECKING

import regex

from senone.errors import SenoneError

if TYPE_CHECKING:
    from unicode_rbnf import RbnfEngine

_MOST_DIGITS = 12  # A longer number is read a digit at a time.
_DECIMAL_POINT = {"en", "fil", "ga", "he", "hi", "ja", "ko", "ms", "mt", "sw", "ta", "th", "zh"}
_YEARS = range(1100, 2100)
_ENGLISH = (
    (r"([$£][\d,]+)\.(\d\d)\b(?! [mb]illion)", r"\1 \2"),
    (r"\$(\d(?:[\d,.]*\d)?(?: [mb]illion)?)", r"\1 dollars"),
    (r"£(\d(?:[\d,.]*\d)?(?: [mb]illion)?)", r"\1 pounds"),
    (r"(?<![\d,.])1 (dollar|pound)s", r"1 \1"),
    (r"(?<=\d) ?%", " percent"),
    (r"(?<=\d):00\b", ""),
    (r"(?<=\d):0(?=\d\b)", " oh "),
)


def check_language(language: str | None) -> None:
    if language is not None and _engine(language) is None:
        raise SenoneError(
            f"There are no number words for the language {language!r}. Give a code such as en, "
            "es or pt-BR, or leave it out and spell out the numbers."
        )


def is_english(language: str | None) -> bool:
    return language is not None and base_code(language) == "en"


def ways_to_say(number: int | Decimal, language: str | None) -> list[str]:
    """The usual form first, then those of other genders and cases. Empty if there are none."""
    from unicode_rbnf.engine import RbnfError

    if language and (engine := _engine(language)):
        with contextlib.suppress(RbnfError, ValueError):
            forms = engine.format_number(number)
            spelt = (forms.text, *forms.text_by_ruleset.values())
            return list(dict.fromkeys(own.replace("-", " ") for own in spelt))
    return []


def speak_numbers(text: str, language: str | None) -> str:
    """Without a `language` that has number words, the digits stay."""
    if not (language and regex.search(r"\d", text) and (engine := _engine(language))):
        return text
    english = is_english(language)
    for pattern, spoken in _ENGLISH if english else ():
        text = regex.sub(pattern, spoken, text)
    point, group = (".", ",") if base_code(language) in _DECIMAL_POINT else (",", ". ")

    def say(match: regex.Match[str]) -> str:
        digits, fraction = regex.sub(r"\D", "", match["whole"]), match["fraction"]
        if not fraction and (
            len(digits) > _MOST_DIGITS or (len(digits) > 1 and not int(digits[0]))
        ):
            return " ".join(["", *(ways_to_say(int(d), language)[0] for d in digits), ""])
        if match["ordinal"] and len(digits) <= _MOST_DIGITS:
            rules = "spellout-ordinal"
        elif english and match[0] == digits and int(digits) in _YEARS:
            rules = "spellout-numbering-year"
        else:
            forms = ways_to_say(Decimal(f"{match['sign']}{digits}.{fraction or ''}"), language)
            return f" {forms[0]} " if forms else match[0]
        return f" {engine.format_number(int(digits), ruleset_names=[rules]).text} ".replace(
            "-", " "
        )

    # A number that touches a letter, as in mp3 or 5-й, is left for the lexicon or a warning.
    letter = r"[\p{Latin}\p{Cyrillic}\p{Greek}\d]"
    ordinal = "st|nd|rd|th" if english else "(?!)"
    number = (
        rf"(?P<sign>(?<!\S)-|)(?<!{letter})"
        rf"(?P<whole>\d{{1,3}}(?:[{group}\u00a0\u202f]\d{{3}})+(?!\d)|\d+)"
        rf"(?:[{point}](?P<fraction>\d{{1,9}}))?(?P<ordinal>{ordinal})?"
        rf"(?!{letter}|-\p{{Cyrillic}})"
    )
    return " ".join(regex.sub(number, say, text).split())


def base_code(language: str) -> str:
    return regex.split("[-_]", language)[0].lower()


@cache
def _engine(language: str) -> "RbnfEngine | None":
    from unicode_rbnf import RbnfEngine

    known = {name.lower(): name for name in RbnfEngine.get_supported_languages()}
    name = known.get(language.replace("-", "_").lower()) or known.get(base_code(language))
    return RbnfEngine.for_language(name) if name else None
