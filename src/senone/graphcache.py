"""Keeps compiled decoding graphs on disk, keyed on all that they are made from."""

import contextlib
import logging
from functools import partial
from pathlib import Path

import msgspec
import numpy as np

from senone.cache import source_code
from senone.grammar import Grammar
from senone.graph.arcs import LABEL, SENONE, Graph
from senone.graph.expand import expand
from senone.graph.labels import BOUNDARY_BITS
from senone.language import Language, compile_language
from senone.model import Model
from senone.pronouncer import Pronouncer
from senone.resultcache import keep, place_for, recall

_log = logging.getLogger(__name__)

_SLOW_NGRAMS = 20_000
_COMPILER = (
    *("language.py", "pronouncer.py", "letter_to_sound.py", "text.py", "hmm.py"),
    *("lexicon.py", "graph/*.py", "lm/*.py"),
)


class _Header(msgspec.Struct):
    warnings: list[str]
    letters: tuple[str, ...]  # What spelling adds to the vocabulary.


def language_of(model: Model, grammar: Grammar | None = None) -> Language:
    """The graph of the model's language model, or of `grammar`; from the cache if it is there."""
    with contextlib.suppress(OSError, ValueError, TypeError):
        text, arrays = recall(_path(model, grammar))
        header = msgspec.json.decode(text, type=_Header)
        vocabulary = (grammar or model.lm).vocabulary + header.letters
        tags = grammar.tags if grammar else ()
        if _fits(language := Language(Graph(**arrays), vocabulary, header.warnings, tags), model):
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
    letters = language.vocabulary[len((grammar or model.lm).vocabulary) :]
    keep(_path(model, grammar), _Header(language.warnings, letters), vars(language.graph))


def _path(model: Model, grammar: Grammar | None) -> Path:
    settings = (
        source_code(*_COMPILER),
        *(model.phones, model.topology, model.decoding.pause_probability, model.lexicon.text),
        grammar or model.lm.vocabulary,
    )
    ngrams = () if grammar else (array for grams in model.lm.orders for array in grams)
    arrays = [*vars(model.tree).values(), *ngrams]
    return place_for("graph", settings, {str(index): array for index, array in enumerate(arrays)})


def _fits(language: Language, model: Model) -> bool:
    graph, symbols = language.graph, len(language.vocabulary) + len(language.tags)
    labels = graph.arcs[:, LABEL]
    return bool(
        graph.first_arcs.dtype == graph.arcs.dtype == np.int32
        and graph.arcs[:, SENONE].max() < model.tree.senone_count
        and 0 <= labels.min() <= labels.max() < symbols << BOUNDARY_BITS
    )
