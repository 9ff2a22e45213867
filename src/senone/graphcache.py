"""Keeps compiled decoding graphs on disk, keyed on all that they are made from."""

import contextlib
import logging
import os
from functools import partial
from pathlib import Path

import msgspec
import numpy as np

from senone import container
from senone.cache import cache_folder, source_code
from senone.errors import SenoneError
from senone.grammar import Grammar
from senone.graph.arcs import LABEL, SENONE, Graph
from senone.graph.expand import expand
from senone.graph.labels import BOUNDARY_BITS
from senone.language import Language, compile_language
from senone.model import Model
from senone.pronouncer import Pronouncer

_log = logging.getLogger(__name__)

_MAX_BYTES = 2 << 30
_SLOW_NGRAMS = 20_000
_COMPILER = (
    *("language.py", "pronouncer.py", "letter_to_sound.py", "text.py", "hmm.py"),
    *("graph/*.py", "lm/*.py"),
)


class _Header(msgspec.Struct):
    warnings: list[str]
    letters: tuple[str, ...]  # What spelling adds to the vocabulary.


def language_of(model: Model, grammar: Grammar | None = None) -> Language:
    """The graph of the model's language model, or of `grammar`; from the cache if it is there."""
    path = _path(model, grammar)
    with contextlib.suppress(OSError, ValueError, TypeError):
        text, arrays = container.read(path)
        header = msgspec.json.decode(text, type=_Header)
        vocabulary = (grammar or model.lm).vocabulary + header.letters
        tags = grammar.tags if grammar else ()
        if _fits(language := Language(Graph(**arrays), vocabulary, header.warnings, tags), model):
            with contextlib.suppress(OSError):
                path.touch()
            return language
    if not grammar and sum(len(grams.words) for grams in model.lm.orders) > _SLOW_NGRAMS:
        _log.info("Building the decoding graph. It is kept for next time.")
    language = compile_language(
        grammar or model.lm,
        Pronouncer(model.lexicon, model.phones),
        model.decoding.pause_probability,
        partial(expand, tree=model.tree, topology=model.topology),
    )
    remember(model, language, grammar)
    return language


def remember(model: Model, language: Language, grammar: Grammar | None = None) -> None:
    """A cache that cannot be written only costs time."""
    path = _path(model, grammar)
    header = _Header(
        language.warnings, language.vocabulary[len((grammar or model.lm).vocabulary) :]
    )
    with contextlib.suppress(OSError, SenoneError):
        # Graphs reveal the sentences of a private language model.
        path.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
        container.write(path, msgspec.json.encode(header), vars(language.graph))
        kept = 0
        for entry in sorted(path.parent.glob("*.graph"), key=os.path.getmtime, reverse=True):
            kept += entry.stat().st_size
            if kept > _MAX_BYTES and entry != path:
                entry.unlink()


def _path(model: Model, grammar: Grammar | None) -> Path:
    settings = msgspec.json.encode(
        [
            source_code(*_COMPILER),
            model.phones,
            model.topology,
            model.decoding.pause_probability,
            model.lexicon.text,
            grammar or model.lm.vocabulary,
        ]
    )
    ngrams = () if grammar else (array for grams in model.lm.orders for array in grams)
    arrays = [*vars(model.tree).values(), *ngrams]
    key = container.digest(settings, {str(index): array for index, array in enumerate(arrays)})
    return cache_folder("graphs") / f"{key.hex()[:32]}.graph"


def _fits(language: Language, model: Model) -> bool:
    graph, symbols = language.graph, len(language.vocabulary) + len(language.tags)
    labels = graph.arcs[:, LABEL]
    return bool(
        graph.first_arcs.dtype == graph.arcs.dtype == np.int32
        and graph.arcs[:, SENONE].max() < model.tree.senone_count
        and 0 <= labels.min() <= labels.max() < symbols << BOUNDARY_BITS
    )
