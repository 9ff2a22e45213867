"""Decides when two spellings are the same word."""

import unicodedata

import regex

# The Turkish capital İ folds to i and a combining dot, which would never match a typed i.
_UNIFIED = str.maketrans(dict.fromkeys("’‘ʼ´`", "'") | dict.fromkeys("‐‑", "-") | {"İ": "i"})
# Armenian writes its question and stress marks inside the word.
INVISIBLE = regex.compile(
    r"[\p{Cf}\p{Variation_Selector}\u055b\u055c\u055e--[\u200b-\u200d]]", regex.V1
)
# What differs only by keyboard: joiners, Arabic and Persian yeh and kaf, and Romanian's commas.
_SHAPING = str.maketrans("", "", "\u200c\u200d\u0640")
_KEYBOARDS = str.maketrans("يكșț", "یکşţ")
_USES_BOTH_FORMS = {"ps", "sd"}
_HAS_DOTLESS_I = {"tr", "az", "crh", "gag"}
_ONLY_WITH_DOTLESS_I = regex.compile("[ıİğĞ]")
_OPTIONAL_MARKS = regex.compile(
    r"(?<=[\p{Arabic}\p{Hebrew}]\p{M}*)[\p{M}--[\u0653-\u0655]]|(?<=[\p{Cyrillic}\p{Greek}])\u0301"
    r"|(?<=е)\u0308",
    regex.V1,
)


def base_code(language: str | None) -> str:
    return (language or "").replace("_", "-").partition("-")[0].lower()


def has_own_folding(language: str | None) -> bool:
    return base_code(language) in _USES_BOTH_FORMS | _HAS_DOTLESS_I


def fold(word: str, language: str | None = None) -> str:
    """The form in which words are compared, whatever their case, Unicode form or keyboard."""
    if (folded := fold_case(word, language)).isascii():
        return folded
    folded = folded.translate(_SHAPING)
    return folded if base_code(language) in _USES_BOTH_FORMS else folded.translate(_KEYBOARDS)


def fold_case(word: str, language: str | None = None) -> str:
    """As `fold`, but each letter stays the one that was typed."""
    if "I" in word:
        word = unicodedata.normalize("NFC", word)
        if base_code(language) in _HAS_DOTLESS_I or _ONLY_WITH_DOTLESS_I.search(word):
            word = word.replace("I", "ı")
    if word.isascii():
        return word.lower().replace("`", "'")
    unified = INVISIBLE.sub("", unicodedata.normalize("NFC", word)).translate(_UNIFIED)
    return unicodedata.normalize("NFC", unified.casefold())


def fold_loosely(word: str) -> str:
    """Without the marks that writers may leave off: Arabic's vowels, stress, and the dots of ё."""
    return _OPTIONAL_MARKS.sub("", unicodedata.normalize("NFD", fold(word)))
