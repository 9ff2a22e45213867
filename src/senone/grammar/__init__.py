"""Grammars: the sentences that a recogniser listens for, and what each one means."""

import json
import logging
import os
import re
from collections import Counter
from collections.abc import Container, Iterable, Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from senone.base.files import PathLike, read_lines
from senone.errors import SenoneError
from senone.grammar.automaton import Grammar, build
from senone.grammar.jsgf import is_jsgf, parse_jsgf
from senone.grammar.nodes import Choice, GrammarError, Meaning, Node, Series, Tag
from senone.text.folding import fold
from senone.text.reader import Reader

__all__ = ["Grammar", "GrammarSource", "Meaning", "Tag", "read_grammar"]

_log = logging.getLogger(__name__)

MAX_CHARACTERS = 10_000_000
_JSGF, _YAML = (".jsgf", ".gram", ".jsg"), (".yaml", ".yml", ".json")
_SYMBOL = re.compile(r"[%&+=/@#°$€£]")

# A file, or several; phrases; or Home Assistant's sentences, as they are when loaded.
GrammarSource = PathLike | Iterable[PathLike] | Mapping[str, Any]


def read_grammar(
    source: GrammarSource,
    known: Container[str] = (),
    language: str | None = None,
    encoding: str | None = None,
) -> Grammar:
    """Read Home Assistant sentences, JSGF, or a phrase on each line.

    `known` is as for `Reader`. Numbers are said in the file's language, or else `language`.
    """
    roots, texts, dropped = [], _texts(source, encoding), Counter[str]()
    for name, text in texts:
        with _naming(name):
            root, language = _parse(text, Path(name).suffix.lower(), language)
            roots.append(root)
    reader, name = Reader(known, language), ", ".join(name for name, _ in texts)
    with _naming(name):
        grammar = build(Choice(roots), lambda text: reader(text, dropped, has_notes=False))
        if len(grammar.vocabulary) == 1 or not grammar.finals:
            raise GrammarError("it holds no sentence. Write one that should be recognised")
    if silent := " ".join(filter(_SYMBOL.fullmatch, dropped)):
        _log.warning("%s: these are not listened for: %s. Spell them out.", name, silent)
    return grammar


def _texts(source: GrammarSource, encoding: str | None) -> list[tuple[str, str]]:
    """Each with its name."""
    if isinstance(source, Mapping):
        return [("The grammar", json.dumps(source, default=list, ensure_ascii=False))]
    is_one = isinstance(source, str | os.PathLike)
    items = [source] if isinstance(source, str | os.PathLike) else list(source)
    if is_one or any(map(_names_a_file, items)):
        return [(str(path), "\n".join(read_lines(path, encoding))) for path in items]
    return [("The list of phrases", "\n".join(" ".join(str(item).split()) for item in items))]


def _names_a_file(item: PathLike) -> bool:
    return not isinstance(item, str) or Path(item).suffix.lower() in (*_JSGF, *_YAML, ".txt")


def _parse(text: str, suffix: str, language: str | None) -> tuple[Node, str | None]:
    if len(text) > MAX_CHARACTERS:
        raise GrammarError(f"it is too large, at over {MAX_CHARACTERS:,} characters. Shorten it")
    if is_jsgf(text) or suffix in _JSGF:
        return parse_jsgf(text, language)
    if suffix in _YAML or re.search(r'^intents:|^\{.*"intents":', text, re.MULTILINE):
        from senone.grammar.home_assistant import parse_sentences

        return parse_sentences(text, language)
    return _phrases(text.split("\n")), language


@contextmanager
def _naming(name: str) -> Iterator[None]:
    try:
        yield
    except GrammarError as error:
        raise SenoneError(f"{name}: {error}.") from None
    except RecursionError:
        raise SenoneError(f"{name}: its brackets or rules nest too deeply. Flatten them.") from None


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
