"""Train a speech recogniser from your own recordings, and run it in integers."""

import importlib
from typing import TYPE_CHECKING, Any

from senone.errors import SenoneError

if TYPE_CHECKING:
    from senone.alignment.corpus import align
    from senone.api import check, train
    from senone.decoding.recognizer import Recognizer
    from senone.decoding.stream import Stream
    from senone.exporting import export
    from senone.formats.transcript import Transcript, Word
    from senone.labelling import label
    from senone.model.file import load, save
    from senone.model.model import Model
    from senone.scoring.wer import Score, score

__all__ = [
    "Model",
    "Recognizer",
    "Score",
    "SenoneError",
    "Stream",
    "Transcript",
    "Word",
    "align",
    "check",
    "export",
    "label",
    "load",
    "save",
    "score",
    "train",
]

# Imported on first use, so that `senone --help` does not wait for numba.
_HOMES = {
    "Model": "model.model",
    "Recognizer": "decoding.recognizer",
    "Score": "scoring.wer",
    "Stream": "decoding.stream",
    "Transcript": "formats.transcript",
    "Word": "formats.transcript",
    "align": "alignment.corpus",
    "check": "api",
    "export": "exporting",
    "label": "labelling",
    "load": "model.file",
    "save": "model.file",
    "score": "scoring.wer",
    "train": "api",
}


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module 'senone' has no attribute {name!r}")
    return getattr(importlib.import_module(f"senone.{_HOMES[name]}"), name)


def __dir__() -> list[str]:
    return __all__
