"""Teachers name languages in their own ways: Whisper by two letters, and MMS by three."""

from contextlib import suppress

import langcodes

from senone.text.folding import base_code

_WHISPER_CODES = {"jv": "jw", "nb": "no", "fil": "tl"}


def same_language(code: str) -> list[str]:
    """`code`, and then the others that a teacher may know its language by."""
    codes = [code, base_code(code)]
    with suppress(LookupError, ValueError):
        language = langcodes.Language.get(base_code(code))
        codes += str(language), _WHISPER_CODES.get(str(language), code), language.to_alpha3()
    return list(dict.fromkeys(codes))
