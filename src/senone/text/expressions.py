"""The ways of saying an expression with digits in it: a number, a price, a time, a date, a code."""

import itertools
import unicodedata
from collections.abc import Sequence
from decimal import Decimal

import regex

from senone.text.numerals import (
    MOST_DIGITS,
    decimal_mark,
    digit_by_digit,
    is_english,
    ordinals,
    ways_to_say,
    whole_number,
)
from senone.text.symbols import (
    CURRENCIES,
    ENGLISH_CENTS,
    ENGLISH_DENOMINATORS,
    ENGLISH_MONTH_NAMES,
    ENGLISH_MONTHS,
    ENGLISH_UNITS,
    symbol_words,
)

MOST_FORMS = 48
_LONGEST = 60  # Characters. What is longer is no expression, but a checksum or the like.
_LETTER = r"[\p{Latin}\p{Cyrillic}\p{Greek}]"
_FRACTIONS = "¼½¾⅓⅔⅛⅜⅝⅞"
_GROUP_SPACE = "[ \u00a0\u202f]"
_SCALE = r"thousand|million|billion|trillion"
_MERIDIEM = r"[ap]\.?m\b\.?"
_SPACED_UNITS = "|".join(
    regex.escape(unit)
    for unit in sorted(ENGLISH_UNITS, key=len, reverse=True)
    if len(unit) > 1 and unit != "in"
)
_ORDINAL_ENDINGS = r"(?i)\.?[ºª]|e|er|re|ère|ème|eme|ste|de|o|a|-[а-я]{1,3}"
_AMOUNT = rf"\d(?:[\d.,'’]*\d|{_GROUP_SPACE}\d{{3}})*"
_PIECE = rf"(?i){_AMOUNT}|km/h|°\s?[CF]\b|{_LETTER}+(?:['’]s)?|\S"
_MONTH_BEFORE = rf"(?i)\b(?:{ENGLISH_MONTHS})\.?\s+$"
_MONTH_AFTER = rf"(?i)\s+(?:{ENGLISH_MONTHS})\b"
# The spaces that must not divide text which is to be read in pieces.
BINDING_SPACE = (
    rf"(?i)(?<=\d) (?=(?:{_SCALE}|{_SPACED_UNITS}|{ENGLISH_MONTHS})\b|{_MERIDIEM}|[%°{CURRENCIES}])"
    rf"|(?<=\b(?:{ENGLISH_MONTHS})\.?) (?=\d)"
)


def expression_pattern(language: str) -> str:
    """Finds one in running text."""
    run = rf"(?:{_LETTER}|\d)"
    grouped = rf"(?<=(?<![\d.,])\d{{1,3}}(?:{_GROUP_SPACE}\d{{3}})*){_GROUP_SPACE}(?=\d{{3}}(?!\d))"
    if decimal_mark(language) == ".":  # Then only a space that does not break groups digits.
        grouped = grouped.replace("[ ", "[")
    body = (
        rf"(?:(?<!\S)[-−+]|[#{CURRENCIES}]\s?|(?<![\w.])\.)?(?<!{run})(?=(?:{_LETTER}*+\d|[{_FRACTIONS}]))"
        rf"(?:{run}|(?<=\d)[-–.,:/'’](?=\d)|{grouped}|\s?[{_FRACTIONS}]|(?<=\d)\.?[ºª]"
        rf"|(?<=\d)-(?=[а-я]{{1,3}}\b)|(?<=\d)['’](?=s\b))+"
    )
    ending = rf"\s?(?:°\s?[CF]\b|[%°¢{CURRENCIES}](?!\d))"
    if is_english(language):
        ending += (
            rf"|/h\b|\s(?i:{_SCALE}|{_SPACED_UNITS})\b|\s?(?i:{_MERIDIEM})|(?<=[apAP])\.[mM]\."
        )
    return rf"{body}(?:{ending})?"


def ways_to_read(expression: str, language: str, before: str = "", after: str = "") -> list[str]:
    """The usual way first. `before` and `after` are a little of the text around it."""
    if len(expression) > _LONGEST:
        return digit_by_digit(expression, language) if expression.isdecimal() else []
    forms = _english(expression, language, before, after) if is_english(language) else []
    if match := regex.fullmatch(r"(\d{1,9})(.*)", expression):
        number, ending = int(match[1]), match[2]
        if not is_english(language) and regex.fullmatch(_ORDINAL_ENDINGS, ending):
            forms = ordinals(number, language)
        elif not (is_english(language) or ending) and regex.match(r"\.\s+\p{L}", after):
            return (whole_number(match[1], language) + ordinals(number, language))[:MOST_FORMS]
    if not forms and (match := regex.fullmatch(rf"([{CURRENCIES}])\s?(.+)", expression)):
        expression = f"{match[2]} {match[1]}"
    return list(dict.fromkeys(forms or _by_pieces(expression, language)))[:MOST_FORMS]


def _joined(*parts: Sequence[str]) -> list[str]:
    """Each choice of one form from every part. Those nearest to the usual come first."""
    ranked = [(0, "")]
    for forms in parts:
        pairs = itertools.product(ranked, enumerate(forms))
        longer = ((rank + place, f"{start} {form}") for (rank, start), (place, form) in pairs)
        ranked = sorted(longer, key=lambda pair: pair[0])[:MOST_FORMS]
    return [" ".join(form.split()) for _, form in ranked]


def _amount(text: str, language: str) -> list[str]:
    """A mark before three digits may group them or begin a fraction, so both are offered."""
    text = regex.sub(rf"{_GROUP_SPACE}|['’]", "," if decimal_mark(language) == "." else ".", text)
    if text.isdecimal():
        return whole_number(text, language)
    forms, usual = list[str](), decimal_mark(language)
    for point in (usual, ".,".replace(usual, "")):
        group = regex.escape(".,".replace(point, ""))
        pattern = rf"([1-9]\d{{0,2}}(?:{group}\d{{3}})+|\d*)(?:{regex.escape(point)}(\d{{1,9}}))?"
        match = regex.fullmatch(pattern, text)
        if not match or (forms and (is_english(language) or match[2])):
            continue
        whole, fraction = regex.sub(r"\D", "", match[1]) or "0", match[2]
        if len(whole) > MOST_DIGITS:
            continue
        if not fraction:
            forms += ways_to_say(int(whole), language, as_code=len(whole) == 4)
            continue
        forms += ways_to_say(Decimal(f"{whole}.{fraction}"), language)
        # People also say every digit of a fraction, zeros included, or the fraction as a number.
        tails = digit_by_digit(fraction, language) + ways_to_say(int(fraction), language)[:1]
        head, half = ways_to_say(int(whole), language), ways_to_say(Decimal("7.7"), language)
        marks = [form.split()[1] for form in half[:1] if len(form.split()) == 3]
        forms += _joined(head[:2], marks + symbol_words(point, language), tails)
    # Otherwise it is a date or a version, with several marks.
    first, *others = (whole_number(part, language) for part in regex.findall(r"\d+", text))
    marks = ["", *symbol_words(".", language)]
    return forms or _joined(first, *(_joined(marks, part) for part in others))


def _by_pieces(expression: str, language: str) -> list[str]:
    pieces, parts = regex.findall(_PIECE, expression), []
    for index, piece in enumerate(pieces):
        is_after_number = index > 0 and (
            pieces[index - 1][-1].isdigit() or pieces[index - 1] in _FRACTIONS
        )
        if piece[0].isdecimal():
            parts.append(_amount(piece, language))
        elif piece[0].isalpha() or len(piece) > 1:
            parts.append(_letters(piece, language, is_after_number, pieces[index - 1] == "1"))
        else:
            parts.append(
                _symbol(piece, language, is_first=not index, is_one=pieces[index - 1] == "1")
            )
    return _joined(*parts)


def _letters(piece: str, language: str, is_after_number: bool, is_one: bool) -> list[str]:
    unit = "".join(piece.lower().split())
    words = ENGLISH_UNITS.get(unit, []) if is_english(language) and is_after_number else []
    if unit == "h" and is_after_number and not words:
        words = symbol_words(":", language)
    if piece[0] == "°":
        return _counted(words, is_one) or _joined(
            _symbol("°", language, False, is_one), ["", piece[-1]]
        )
    spelt = [" ".join(filter(str.isalpha, piece))] * (len(piece) <= 5)
    is_initialism = piece.isupper() or len(piece) < 3 or not regex.search("(?i)[aeiouy]", piece)
    as_written = [*spelt, piece] if is_initialism and piece.isascii() else [piece, *spelt]
    # One capital after a number is more often a letter, as in 4K, than a unit.
    is_letter = len(piece) == 1 and piece.isupper()
    return as_written + words if is_letter else _counted(words, is_one) + as_written


def _counted(forms: list[str], is_one: bool) -> list[str]:
    """`forms` begin with the plural and the singular."""
    return [*forms[1:2], *forms[:1], *forms[2:]] if is_one else forms


def _symbol(symbol: str, language: str, is_first: bool, is_one: bool) -> list[str]:
    english = is_english(language)
    if symbol in "-−" and is_first:
        minus, plain = (ways_to_say(number, language)[0] for number in (-7, 7))
        return [minus.replace(plain, "").strip(), *["negative"] * english]
    if symbol in _FRACTIONS:
        top, bottom = map(int, unicodedata.normalize("NFKC", symbol).split("⁄"))
        if english:
            return _joined(["" if is_first else "and"], _fraction(top, bottom, language))
        return _joined(ways_to_say(top, language), ordinals(bottom, language) or [""])
    if english and (words := {"-": ["to"], "–": ["to"], "/": ["slash"], ":": ["to"]}.get(symbol)):
        return ["", *words]
    if english and (words := {"#": ["number", ""], "¢": ["cents"]}.get(symbol)):
        return words
    if symbol == ":":
        return ["", *symbol_words(symbol, language)]
    words = symbol_words(symbol, language)
    return _counted(words, is_one and symbol != "%" and len(words) == 2) or [""]


def _english(expression: str, language: str, before: str, after: str) -> list[str]:
    """Empty unless it is of a kind that is not simply said a piece at a time."""
    text = " ".join(expression.lower().split())
    if match := regex.fullmatch(rf"([{CURRENCIES}]) ?({_AMOUNT}|\.\d\d) ?({_SCALE}|k|m|bn)?", text):
        return _price(match[1], match[2], match[3], language)
    match = regex.fullmatch(rf"([012]?\d)(?:[:.]([0-5]\d))? ?({_MERIDIEM})?", text)
    if match and (match[3] or (match[2] and ":" in text)):
        return _time(int(match[1]), int(match[2] or 0), match[3], language)
    if match := regex.fullmatch(r"(\d{1,3}(?:,\d{3})*|\d{1,9})(?:st|nd|rd|th)", text):
        forms = ordinals(int(match[1].replace(",", "")), language)
        return _as_day(forms, before, after) or forms
    match = regex.fullmatch(r"(\d\d|\d{4})['’]?s", text)
    if match and (not int(match[1]) % 10):
        plural = regex.sub("y$", "ie", whole_number(match[1], language)[0]) + "s"
        return [plural, *_by_pieces(expression, language)]
    match = regex.fullmatch(r"([1-9]\d?)/([1-9]\d?)", text)
    if match and (int(match[1]) < int(match[2])):
        return _fraction(int(match[1]), int(match[2]), language) + _by_pieces(text, language)
    if match := regex.fullmatch(r"(\d)['’](\d\d?)", text):
        feet, inches = (ways_to_say(int(part), language)[:1] for part in match.groups())
        return _joined(feet, ["foot", "feet", ""], inches, ["", "inches"])
    if dates := _date(text, language):
        return dates[: MOST_FORMS * 2 // 3] + _by_pieces(text, language)
    if regex.fullmatch(r"\+?\d{1,4}(?:-\d{2,4})*-\d{3,4}", text) and len(text) > 7:
        by_digits = digit_by_digit(regex.sub(r"\D", "", text), language)
        is_span = regex.fullmatch(r"\d{4}-\d{4}", text)
        parts = _by_pieces(text, language)[: MOST_FORMS - len(by_digits)]
        return parts + by_digits if is_span else by_digits + parts
    if text.isdecimal() and len(text) <= 2 and 1 <= int(text) <= 31:
        days = _as_day(ordinals(int(text), language), before, after)
        return days and days + whole_number(text, language)
    return []


def _as_day(forms: list[str], before: str, after: str) -> list[str]:
    """Empty if there is no month beside it."""
    if regex.search(_MONTH_BEFORE, before):
        return _joined(["", "the"], forms)
    return _joined(["", "the"], forms, ["", "of"]) if regex.match(_MONTH_AFTER, after) else []


def _date(text: str, language: str) -> list[str]:
    """Its month may come first or second, so it is both, where it can be."""
    match = regex.fullmatch(
        r"(?P<a>\d\d?)([-/.])(?P<b>\d\d?)\2(?P<year>(?:19|20)?\d\d)"
        r"|(?P<year>(?:19|20)\d\d)-(?P<a>\d\d)-(?P<b>\d\d)",
        text,
    )
    if not match:
        return []
    numbers, dates = (int(match["a"]), int(match["b"])), []
    for month, day in (numbers, numbers[::-1]):
        if 1 <= month <= 12 and 1 <= day <= 31:
            name, days = [ENGLISH_MONTH_NAMES[month - 1]], ordinals(day, language)[:1]
            dates += _joined(name, ["", "the"], days) + _joined(["the", ""], days, ["of"], name)
    return _joined(dates, whole_number(match["year"], language)[:3])


def _fraction(top: int, bottom: int, language: str) -> list[str]:
    ordinal = ordinals(bottom, language)[0]
    names = [ENGLISH_DENOMINATORS.get(bottom, (ordinal, f"{ordinal}s"))[top > 1]]
    names += [f"{ordinal}{'s' * (top > 1)}"] * (bottom == 4)
    return _joined(["a", "one", ""] if top == 1 else ways_to_say(top, language), names)


def _price(currency: str, amount: str, scale: str | None, language: str) -> list[str]:
    unit = _counted(symbol_words(currency, language), amount == "1" and not scale)
    if scale:
        word = {"k": "thousand", "m": "million", "bn": "billion"}.get(scale, scale)
        return _joined(_amount(amount, language), [word], [*unit, ""])
    if not (match := regex.fullmatch(r"([\d,]*)\.(\d\d)", amount)):
        return _joined(_amount(amount, language), [*unit, ""])
    whole, cents = _amount(match[1] or "0", language), ways_to_say(int(match[2]), language)
    unit, small = _counted(unit, match[1] == "1"), ENGLISH_CENTS[currency]
    if not int(match[2]):
        return _joined(whole, unit)
    return [
        *(_joined(cents, [small]) if match[1] in ("", "0") else ()),
        *_joined(whole, [unit[0], f"{unit[0]} and", ""], cents, ["", small]),
        *_joined(_amount(amount, language)[:1], unit[:1]),
    ]


def _time(hour: int, minute: int, meridiem: str | None, language: str) -> list[str]:
    def said(number: int) -> str:
        return ways_to_say(number, language)[0]

    hours = list(dict.fromkeys([said(hour), said(hour % 12 or 12)]))
    if not minute:
        forms = _joined(hours, ["", "o'clock"] + ["hundred"] * (not meridiem))
    else:
        forms = _joined(
            hours, [f"oh {said(minute)}", said(minute)] if minute < 10 else [said(minute)]
        )
        near = min(minute, 60 - minute)
        part = {15: "quarter", 30: "half"}.get(near, said(near))
        side = f"past {hours[-1]}" if minute <= 30 else f"to {said(hour % 12 + 1)}"
        forms += [f"{part} {side}"] + [f"a {part} {side}"] * (near == 15)
    return _joined(forms, [f"{meridiem[0]} m"] if meridiem else [""])
