"""Train a speech recogniser from your own recordings, and run it in integers."""

import importlib
from typing import TYPE_CHECKING, Any

from senone.errors import SenoneError

if TYPE_CHECKING:
    from senone.aligning import align
    from senone.api import check, train
    from senone.exporting import export
    from senone.labelling import label
    from senone.model import Model
    from senone.modelfile import load, save
    from senone.recognizer import Recognizer
    from senone.scoring import Score, score
    from senone.stream import Stream
    from senone.transcript import Transcript, Word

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
    "Model": "model",
    "Recognizer": "recognizer",
    "Score": "scoring",
    "Stream": "stream",
    "Transcript": "transcript",
    "Word": "transcript",
    "align": "aligning",
    "check": "api",
    "export": "exporting",
    "label": "labelling",
    "load": "modelfile",
    "save": "modelfile",
    "score": "scoring",
    "train": "api",
}


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module 'senone' has no attribute {name!r}")
    return getattr(importlib.import_module(f"senone.{_HOMES[name]}"), name)


def __dir__() -> list[str]:
    return __all__
