"""Train a speech recogniser from your own recordings, and run it in integers."""

import importlib
from typing import TYPE_CHECKING, Any

from senone.errors import SenoneError

if TYPE_CHECKING:
    from senone.api import train
    from senone.decoder import Transcript, Word
    from senone.model import Model
    from senone.modelfile import load, save
    from senone.recognizer import Recognizer
    from senone.scoring import Score, score

__all__ = [
    "Model",
    "Recognizer",
    "Score",
    "SenoneError",
    "Transcript",
    "Word",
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
    "Transcript": "decoder",
    "Word": "decoder",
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
