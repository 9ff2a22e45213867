"""Puts the runtime and a model's tables in a folder."""

import os
import re
from collections.abc import Iterable
from pathlib import Path
from typing import NamedTuple

import numpy as np

from senone.audio.clips import Clip
from senone.base.files import PathLike
from senone.base.outputs import Outputs
from senone.decoding.endpoint import DEFAULT_PAUSE, Endpointing
from senone.decoding.recognizer import Recognizer
from senone.decoding.rejection import DEFAULT_SENSITIVITY
from senone.exporting import proofs, tables
from senone.exporting.source import Source
from senone.features import FeatureStream
from senone.model.file import as_model
from senone.model.model import Model
from senone.network import NetworkStream, pack

_RUNTIME = Path(__file__).parent / "runtime"
_SPEECH = Clip(Path(__file__).parent.parent / "sample" / "audio" / "m1.opus", 0, 3.5)
_MARK = "Written by `senone export`. The code is under the MIT licence."
_CODE_BYTES, _STACK_BYTES = 11_800, 512  # Bounds, for GCC at -O2 on RV32I and Cortex-M.


class Footprint(NamedTuple):
    """Sizes are in bytes, on a 32-bit machine."""

    flash: int
    ram: int
    additions: int  # Of weights, in a second of speech.
    multiplications: int  # That a plain network of the same shape would make.
    largest_sum: int  # That any input can give an accumulator.


def export(
    model: Model | PathLike,
    output: PathLike,
    *,
    grammar: PathLike | Iterable[PathLike] | None = None,
    lm: PathLike | None = None,
    sensitivity: float = DEFAULT_SENSITIVITY,
    pause: float = DEFAULT_PAUSE,
    encoding: str | None = None,
) -> Footprint:
    """Write a C library in the folder `output`, for one grammar or several, or a language model.

    `pause` is the seconds of quiet that end an utterance.
    """
    model = as_model(model)
    proofs.check_network(model.network)
    paths = [grammar] if isinstance(grammar, str | os.PathLike) else list(grammar or ())
    choices: list[PathLike | None] = [*paths] or [None]
    decoders = [
        Recognizer(
            model, lm=lm, grammar=path, sensitivity=sensitivity, encoding=encoding
        ).engine.decoder
        for path in choices
    ]
    largest = proofs.largest_sum(model.network, decoders)
    source, ends = Source(), Endpointing.of(model, pause)
    sizes = tables.front_end(source, model) | tables.layers(source, model.network)
    sizes |= tables.grammars(source, decoders)
    source.array("senone_silence", ends.silence, np.uint16, True)
    source.array("senone_expected", proofs.self_test_vector(model, decoders[0]), np.uint32, True)
    sizes |= {
        "SILENCE_SENONES": len(ends.silence),
        "SPEECH_LEAD": ends.lead,
        "LEAST_SPEECH": ends.least_speech,
        "PAUSE": ends.pause,
        "LONGEST": ends.longest,
    }
    for number, path in enumerate(paths):
        name = "GRAMMAR_" + re.sub(r"\W", "_", Path(path).stem, flags=re.ASCII).upper()
        while name in sizes:
            name += f"_{number}"
        sizes[name] = number
    index = np.dtype(tables.index_type(decoders))
    link = np.dtype(np.int16 if sizes["MAX_TRACES"] < 1 << 15 else np.int32)
    header = (
        "#ifndef SENONE_MODEL_H\n#define SENONE_MODEL_H\n#include <stdint.h>",
        *(f"#define SENONE_{name} {value}" for name, value in sizes.items()),
        f"typedef {index.name}_t senone_index;\ntypedef {link.name}_t senone_link;",
        f"typedef {np.dtype(tables.cost_type(decoders)).name}_t senone_cost;\n#endif\n",
    )
    files = {path.name: path.read_text("utf-8") for path in _RUNTIME.iterdir() if path.is_file()}
    files["senone_model.h"] = "\n".join(header)
    files["senone_model.c"] = "\n".join(('#include "senone_internal.h"', *source.lines, ""))
    _write(Path(output), files)
    ram = _state_bytes(sizes, index.itemsize, link.itemsize) + _STACK_BYTES
    return Footprint(source.size + _CODE_BYTES, ram, *_work(model), largest)


def _write(folder: Path, files: dict[str, str]) -> None:
    outputs = Outputs()
    for name in files:
        outputs.check(folder / name)
    for name, text in files.items():
        mark = f"/* {_MARK} */" if name.endswith((".c", ".h")) else f"# {_MARK}"
        outputs.write(
            folder / name, f"{mark}\n{text}".encode(), private_as=[folder / "senone_model.c"]
        )


def _state_bytes(sizes: tables.Sizes, index: int, link: int) -> int:
    """The arrays of senone_state.h, and a bound for the rest."""
    each = {
        "WINDOW": 6,
        "BANDS": 8,
        "ALL_INPUTS": 1,
        "LAYERS": 1,
        "MAX_WIDTH": 1,
        "MAX_LISTED": 2,
        "PADDED_SENONES": 4,
        "MAX_TOKENS": 2 * (8 + index + link) + 10,
        "MAX_TRACES": 8 + index + 2 * link,
        "MAX_STATES": 2,
        "MAX_SLOTS": 16,
        "MAX_TEXT": 1,
        "MAX_OPEN": 4,
        "STEP_WIDTH": 1,
    }
    return sum(sizes[name] * size for name, size in each.items()) + 200


def _work(model: Model) -> tuple[int, int]:
    """Zeros cost nothing, so the additions are counted on the bundled sample of speech."""
    network = model.network
    with _SPEECH.read(model.front_end.sample_rate) as (_, blocks):
        features = FeatureStream(model.front_end).push(np.concatenate(list(blocks)))
    (stream := NetworkStream(pack(network))).push(features)
    additions = sum(
        np.bitwise_count(inputs).mean() * layer.weights.size
        for inputs, layer in zip(stream.layer_inputs(), network.layers, strict=True)
    )
    weights = sum(layer.weights.size for layer in network.layers)
    return round(additions / model.step_seconds), round(weights / model.step_seconds)
