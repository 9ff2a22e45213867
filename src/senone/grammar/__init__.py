"""Grammars: the sentences that a recogniser listens for, and what each one means."""

import logging
import re
from collections.abc import Container
from pathlib import Path

from senone.base.files import PathLike, read_lines
from senone.errors import SenoneError
from senone.grammar.automaton import Grammar, build
from senone.grammar.jsgf import is_jsgf, parse_jsgf
from senone.grammar.nodes import Choice, GrammarError, Meaning, Node, Series, Tag
from senone.text.numerals import is_english, speak_numbers
from senone.text.words import fold, split_words

__all__ = ["Grammar", "Meaning", "Tag", "read_grammar"]

_log = logging.getLogger(__name__)

MAX_CHARACTERS = 10_000_000
_ENGLISH_SYMBOLS = str.maketrans({"%": " percent ", "&": " and ", "°": " degrees ", "+": " plus "})


def read_grammar(
    path: PathLike,
    known: Container[str] = (),
    language: str | None = None,
    encoding: str | None = None,
) -> Grammar:
    """Read Home Assistant sentences, JSGF, or a phrase on each line.

    `known` is as for `split_words`. Numbers are said in the file's language, or else `language`.
    """
    lines = read_lines(path, encoding)
    text, suffix = "\n".join(lines), Path(path).suffix.lower()
    try:
        if len(text) > MAX_CHARACTERS:
            raise GrammarError(
                f"it is too large, at over {MAX_CHARACTERS:,} characters. Shorten it"
            )
        if is_jsgf(text) or suffix in (".jsgf", ".gram", ".jsg"):
            root, language = parse_jsgf(text, language)
        elif suffix in (".yaml", ".yml", ".json") or re.search("^intents:", text, re.MULTILINE):
            from senone.grammar.home_assistant import parse_sentences

            root, language = parse_sentences(text, language)
        else:
            root = _phrases(lines)

        silent: dict[str, None] = {}

        def spoken_words(token: str) -> list[str]:
            if fold(token) not in known:
                token = speak_numbers(token, language)
                token = token.translate(_ENGLISH_SYMBOLS) if is_english(language) else token
                silent.update(dict.fromkeys(re.findall(r"[%&+=/@#°$€£]", token)))
            return split_words(token, known)

        grammar = build(root, spoken_words)
        if len(grammar.vocabulary) == 1 or not grammar.finals:
            raise GrammarError("it holds no sentence. Write one that should be recognised")
    except GrammarError as error:
        raise SenoneError(f"{path}: {error}.") from None
    except RecursionError:
        raise SenoneError(f"{path}: its brackets or rules nest too deeply. Flatten them.") from None
    if silent:
        _log.warning("%s: these are not listened for: %s. Spell them out.", path, " ".join(silent))
    return grammar


def _phrases(lines: list[str]) -> Node:
    """Each phrase is its own intent."""
    phrases: dict[str, str] = {}
    for number, line in enumerate(lines, 1):
        line = re.sub(r"/[\d.e+-]+/\s*$", "", line)  # A PocketSphinx keyword's threshold.
        if not (phrase := " ".join(line.split())) or phrase.startswith("#"):
            continue
        if re.search(r"[|\[\]{}<>*]", phrase):
            raise GrammarError(
                f"line {number} has a template or a wildcard, but this is a plain list of "
                "phrases. Write each one out, or use Home Assistant's YAML format or JSGF"
            )
        phrases.setdefault(fold(phrase), phrase)
    return Choice(
        [Series([phrase, " ", Tag(Meaning.INTENT, phrase)]) for phrase in phrases.values()]
    )
