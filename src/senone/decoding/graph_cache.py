"""A model's decoding graphs, which are kept on disk, keyed on all that they are made from."""

import contextlib
import logging
from functools import partial
from pathlib import Path

import msgspec
import numpy as np

from senone.base.cache import keep, place_for, recall
from senone.base.fingerprint import source_code
from senone.grammar import Grammar
from senone.graph.arcs import LABEL, SENONE, Graph
from senone.graph.compile import DecodingGraph, compile_graph
from senone.graph.expand import expand
from senone.graph.labels import BOUNDARY_BITS
from senone.lexicon.pronouncer import Pronouncer
from senone.lm import NGram
from senone.model.model import Model

_log = logging.getLogger(__name__)

_SLOW_NGRAMS = 20_000
_COMPILER = "graph/*.py", "hmm/*.py", "lexicon/*.py", "lm/*.py", "text/*.py"


class _Header(msgspec.Struct):
    warnings: list[str]
    letters: tuple[str, ...]  # What spelling adds to the vocabulary.


def compile_for(model: Model, source: NGram | Grammar) -> DecodingGraph:
    """Without the cache."""
    return compile_graph(
        source,
        Pronouncer(model.lexicon, model.phones, model.language),
        model.decoding.pause_probability,
        partial(expand, tree=model.tree, topology=model.topology),
    )


def graph_of(model: Model, grammar: Grammar | None = None) -> DecodingGraph:
    """The graph of the model's language model, or of `grammar`; from the cache if it is there."""
    with contextlib.suppress(OSError, ValueError, TypeError):
        text, arrays = recall(_path(model, grammar))
        header = msgspec.json.decode(text, type=_Header)
        vocabulary = (grammar or model.lm).vocabulary + header.letters
        tags = grammar.tags if grammar else ()
        compiled = DecodingGraph(Graph(**arrays), vocabulary, header.warnings, tags)
        if _fits(compiled, model):
            return compiled
    if not grammar and sum(len(grams.words) for grams in model.lm.orders) > _SLOW_NGRAMS:
        _log.info("Building the decoding graph. It is kept for next time.")
    compiled = compile_for(model, grammar or model.lm)
    remember(model, compiled, grammar)
    return compiled


def remember(model: Model, compiled: DecodingGraph, grammar: Grammar | None = None) -> None:
    letters = compiled.vocabulary[len((grammar or model.lm).vocabulary) :]
    keep(_path(model, grammar), _Header(compiled.warnings, letters), vars(compiled.graph))


def _path(model: Model, grammar: Grammar | None) -> Path:
    acoustics = model.phones, model.topology, model.tree, model.decoding.pause_probability
    return place_for(
        "graph",
        source_code(*_COMPILER),
        acoustics,
        model.lexicon,
        model.language,
        grammar or model.lm,
    )


def _fits(compiled: DecodingGraph, model: Model) -> bool:
    graph, symbols = compiled.graph, len(compiled.vocabulary) + len(compiled.tags)
    labels = graph.arcs[:, LABEL]
    return bool(
        graph.first_arcs.dtype == graph.arcs.dtype == np.int32
        and graph.arcs[:, SENONE].max() < model.tree.senone_count
        and 0 <= labels.min() <= labels.max() < symbols << BOUNDARY_BITS
    )
