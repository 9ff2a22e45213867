"""Keeps compiled decoding graphs on disk, keyed on all that they are made from."""

import contextlib
import logging
import os
from importlib.resources import files
from pathlib import Path

import msgspec
import numpy as np
import platformdirs

from senone import container
from senone.decoder import Language, compile_language
from senone.errors import SenoneError
from senone.graph.arcs import LABEL, SENONE, Graph
from senone.graph.labels import BOUNDARY_BITS
from senone.model import Model
from senone.pronouncer import Pronouncer

_log = logging.getLogger(__name__)

_MAX_BYTES = 2 << 30
_SLOW_NGRAMS = 20_000
_COMPILER = ("decoder.py", "pronouncer.py", "letter_to_sound.py", "text.py", "hmm.py")


def language_of(model: Model) -> Language:
    """The model's decoding graph, from the cache if it is there."""
    path = _path(model)
    with contextlib.suppress(OSError, ValueError, TypeError):
        warnings, arrays = container.read(path)
        graph = Graph(**arrays)
        if _fits(graph, model):
            with contextlib.suppress(OSError):
                path.touch()
            return Language(graph, model.lm.vocabulary, msgspec.json.decode(warnings))
    if sum(len(grams.words) for grams in model.lm.orders) > _SLOW_NGRAMS:
        _log.info("Building the decoding graph. It is kept for next time.")
    language = compile_language(
        model.lm,
        Pronouncer(model.lexicon, model.phones),
        model.phones,
        model.tree,
        model.topology,
        model.decoding.pause_probability,
    )
    remember(model, language, path)
    return language


def remember(model: Model, language: Language, path: Path | None = None) -> None:
    """A cache that cannot be written only costs time."""
    path = path or _path(model)
    with contextlib.suppress(OSError, SenoneError):
        # Graphs reveal the sentences of a private language model.
        path.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
        container.write(path, msgspec.json.encode(language.warnings), vars(language.graph))
        kept = 0
        for entry in sorted(path.parent.glob("*.graph"), key=os.path.getmtime, reverse=True):
            kept += entry.stat().st_size
            if kept > _MAX_BYTES and entry != path:
                entry.unlink()


def _path(model: Model) -> Path:
    package = Path(str(files("senone")))
    sources = [*(package / name for name in _COMPILER), *sorted(package.glob("graph/*.py"))]
    settings = msgspec.json.encode(
        [
            [source.read_bytes() for source in sources],
            model.phones,
            model.topology,
            model.decoding.pause_probability,
            model.lexicon.text,
            model.lm.vocabulary,
        ]
    )
    arrays = [*vars(model.tree).values(), *(array for grams in model.lm.orders for array in grams)]
    key = container.digest(settings, {str(index): array for index, array in enumerate(arrays)})
    root = os.environ.get("SENONE_CACHE") or platformdirs.user_cache_dir("senone")
    return Path(root) / "graphs" / f"{key.hex()[:32]}.graph"


def _fits(graph: Graph, model: Model) -> bool:
    labels = graph.arcs[:, LABEL]
    return bool(
        graph.first_arcs.dtype == graph.arcs.dtype == np.int32
        and graph.arcs[:, SENONE].max() < model.tree.senone_count
        and 0 <= labels.min() <= labels.max() < len(model.lm.vocabulary) << BOUNDARY_BITS
    )
