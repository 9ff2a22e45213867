"""The words for a number, in any language that Unicode has rules for."""

import contextlib
import re
from decimal import Decimal
from functools import cache, lru_cache
from typing import TYPE_CHECKING

from senone.errors import SenoneError
from senone.text.folding import base_code, has_own_folding

if TYPE_CHECKING:
    from unicode_rbnf import RbnfEngine

MOST_DIGITS = 12  # A longer number is read a digit at a time.
_DECIMAL_POINT = {
    "en",
    "fil",
    "ga",
    "he",
    "hi",
    "ja",
    "ko",
    "ms",
    "mt",
    "sw",
    "ta",
    "th",
    "zh",
    "yue",
}
_POINT_IN_REGIONS = re.compile(r"es_(419|mx|us|do|gt|hn|ni|pa|pe|pr|sv)|(de|it)_(ch|li)")
# The rules that a code's users mean, where they are under another name.
_RULES = {
    r"nb(_.*)?": "no",
    r"zh_(hant.*|tw|hk|mo)": "zh_hant",
    r"es_(mx|us|ar|bo|cl|co|cr|cu|do|ec|gt|hn|ni|pa|pe|pr|py|sv|uy|ve)": "es_419",
    r"tl(_.*)?": "fil",
    r"iw(_.*)?": "he",
}
_YEARS = range(1100, 2100)


def check_language(language: str | None) -> None:
    if not (language is None or has_number_words(language) or has_own_folding(language)):
        raise SenoneError(
            f"There are no number words for the language {language!r}. Give a code such as en, "
            "es or pt-BR, or leave it out and spell out the numbers."
        )


def has_number_words(language: str | None) -> bool:
    return language is not None and _engine(language) is not None


def is_english(language: str | None) -> bool:
    return base_code(language) == "en"


def decimal_mark(language: str) -> str:
    has_point = base_code(language) in _DECIMAL_POINT or _POINT_IN_REGIONS.match(_tag(language))
    return "." if has_point else ","


def ways_to_say(number: int | Decimal, language: str | None, as_code: bool = False) -> list[str]:
    """The usual form first, then those of other genders, cases and habits. Empty if there are none.

    One that may be said `as_code`, as a room's or a telephone's is, is also read by its digits.
    """
    forms = _spelt(number, language, "cardinal")
    if forms and is_english(language):
        forms = [variant for form in forms[:1] for variant in _english_variants(form)]
    if forms and as_code and isinstance(number, int) and number >= 10:
        forms += _in_pairs(number, language) + digit_by_digit(str(number), language)
    return list(dict.fromkeys(forms))


def whole_number(digits: str, language: str | None) -> list[str]:
    """For digits that were written with nothing between them."""
    if len(digits) > MOST_DIGITS:
        return digit_by_digit(digits, language)
    forms = ways_to_say(number := int(digits), language, as_code=True)
    if len(digits) > 1 and not int(digits[0]):
        forms = digit_by_digit(digits, language) + forms
    elif is_english(language):
        forms = (_in_pairs(number, language)[:1] if number in _YEARS else []) + forms
        forms += {0: ["oh"], 100: ["hundred"]}.get(number, [])
    return list(dict.fromkeys(forms))


def ordinals(number: int, language: str | None) -> list[str]:
    forms = _spelt(number, language, "ordinal")
    return _english_variants(forms[0]) if forms and is_english(language) else forms


def digit_by_digit(digits: str, language: str | None) -> list[str]:
    forms = [" ".join(_spelt(int(digit), language, "cardinal")[0] for digit in digits)]
    if is_english(language):
        forms.append(forms[0].replace("zero", "oh"))
        forms.append(
            re.sub(r"\b(\w+) \1\b", r"double \1", forms[1]) if len(digits) > 2 else forms[1]
        )
    return list(dict.fromkeys(forms))


def _in_pairs(number: int, language: str | None) -> list[str]:
    """As years and addresses are said: one thirty, nineteen oh five, fifteen hundred."""
    if not 100 < number < 10_000:
        return []
    if not is_english(language):
        return _spelt(number, language, "year") if number in _YEARS else []
    high, low = (_spelt(part, language, "cardinal")[0] for part in divmod(number, 100))
    hundreds = [f"{high} hundred" + f"{link} {low}" * (low != "zero") for link in ("", " and")]
    pair = [f"{high} {'oh ' * (number % 100 < 10)}{low}"] * (low != "zero")
    if number % 1000 < 10 and number >= 1000:  # Nobody says twenty hundred.
        return _spelt(number, language, "cardinal")[:1] + pair
    return pair + hundreds * (number % 1000 >= 100)


def _english_variants(form: str) -> list[str]:
    """With the British "and", and with "a" for "one"."""
    linked = re.sub(r"hundred (?!thousand|[mb]illion)", "hundred and ", form)
    linked = re.sub(r"(thousand|illion) (?!.*(hundred|thousand|illion))", r"\1 and ", linked)
    forms = [form, linked]
    forms += [re.sub(r"^one (?=hundred|thousand|[mb]illion)", "a ", f) for f in forms]
    forms += [form.replace("zero point", start).strip() for start in ("point", "oh point")] * (
        form.startswith("zero point")
    )
    forms += [form.replace("zero", "oh")] * ("point" in form)
    forms += [re.sub(r"point five$", "and a half", form).replace("zero and ", "")]
    return list(dict.fromkeys(forms))


def _spelt(number: int | Decimal, language: str | None, purpose: str) -> list[str]:
    return list(_by_rules(str(number), language, purpose)) if language else []


@lru_cache(maxsize=4096)
def _by_rules(number: str, language: str, purpose: str) -> tuple[str, ...]:
    from unicode_rbnf import FormatPurpose
    from unicode_rbnf.engine import RbnfError

    if engine := _engine(language):
        with contextlib.suppress(RbnfError, ValueError):
            forms = engine.format_number(Decimal(number), FormatPurpose[purpose.upper()])
            spelt = (forms.text, *forms.text_by_ruleset.values())
            plain = (form.replace("-", " ").replace(",", "").replace("\xad", "") for form in spelt)
            return tuple(dict.fromkeys(form for form in plain if not re.search(r"\d", form)))
    return ()


def _tag(language: str) -> str:
    return language.replace("-", "_").lower()


@cache
def _engine(language: str) -> RbnfEngine | None:
    from unicode_rbnf import RbnfEngine

    known = {name.lower(): name for name in RbnfEngine.get_supported_languages()}
    aliases = [name for pattern, name in _RULES.items() if re.fullmatch(pattern, _tag(language))]
    names = (known.get(name) for name in (_tag(language), *aliases, base_code(language)))
    name = next(filter(None, names), None)
    return RbnfEngine.for_language(name) if name else None
