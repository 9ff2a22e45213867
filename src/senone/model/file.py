"""The .senone file format."""

import zlib
from contextlib import suppress
from pathlib import Path
from typing import Any

import msgspec
import numpy as np
from numpy.typing import DTypeLike, NDArray

from senone.base import tensorfile
from senone.base.files import PathLike, naming
from senone.base.fixedpoint import Activation, Levels
from senone.base.outputs import Outputs
from senone.base.tensorfile import Tensors
from senone.errors import SenoneError
from senone.features import FrontEnd
from senone.features.normalize import EVERY_FRAME, Tracking
from senone.hmm.tree import Tree
from senone.lexicon.lexicon import Lexicon
from senone.lm import NGram
from senone.model.model import Decoding, Model, Provenance
from senone.network import Layer, Network, Tap

FORMAT_VERSION = 2
SUFFIX = ".senone"
_MAX_TEXT_BYTES = 1 << 30
_BUNDLED = Path(__file__).parent / "bundled"

_LAYER = {"weights": np.int8, "thresholds": np.int32, "scales": np.float32, "biases": np.float32}
_TREE = {"roots": np.int32, "nodes": np.int32, "questions": np.bool_}


class _Versioned(msgspec.Struct):
    format_version: int


class _Header(_Versioned):
    sample_rate: int
    stride: int
    activation: Activation
    levels: Levels
    taps: list[tuple[Tap, ...]]
    phones: tuple[str, ...]
    lm_order: int
    decoding: Decoding
    provenance: Provenance
    language: str | None = None
    tracking: Tracking = EVERY_FRAME  # Format 1 has none.


def save(model: Model, path: PathLike) -> None:
    """Write `model` to one file. It replaces nothing but a model, and only once it is whole."""
    check_replaceable(path, Outputs())
    tensorfile.write(Path(path), *serialize(model))


def serialize(model: Model) -> tuple[bytes, Tensors]:
    network = model.network
    header = _Header(
        FORMAT_VERSION,
        model.front_end.sample_rate,
        network.stride,
        network.activation,
        network.levels,
        [layer.taps for layer in network.layers],
        model.phones,
        len(model.lm.orders),
        model.decoding,
        model.provenance,
        model.language,
        model.front_end.tracking,
    )
    tensors = {
        "front_end.shape": model.front_end.shape.astype(np.int16),
        "lexicon": _compress(model.lexicon.text),
        "lm.vocabulary": _compress("\n".join(model.lm.vocabulary)),
        **model.lm.tensors(),
        **_store("tree", model.tree, _TREE),
    }
    for index, layer in enumerate(network.layers):
        tensors |= _store(f"layer.{index}", layer, _LAYER)
    return msgspec.json.encode(header), tensors


def check_replaceable(path: PathLike, outputs: Outputs) -> None:
    """A model's checksum shows that it is senone's, and unchanged."""

    def is_model(target: Path) -> bool:
        with suppress(ValueError):
            return bool(tensorfile.read(target))
        return False

    outputs.check(path, is_model)


def locate(name: PathLike) -> Path:
    """The file of a bundled model if `name` is one, and no file has that name."""
    bundled = {path.stem: path for path in _BUNDLED.glob(f"*{SUFFIX}")}
    return Path(name) if Path(name).is_file() else bundled.get(str(name), Path(name))


def load(name: PathLike) -> Model:
    """Read a model file, or a bundled model such as "english", checking every part of it."""
    path = locate(name)
    try:
        with naming(path, "read"):
            text, tensors = tensorfile.read(path)
        version = msgspec.json.decode(text, type=_Versioned).format_version
        if not 1 <= version <= FORMAT_VERSION:
            raise SenoneError(
                f"{path}: has format version {version}, and this senone reads up to "
                f"{FORMAT_VERSION}. Upgrade senone."
            )
        return _assemble(msgspec.json.decode(text, type=_Header), tensors)
    except (ValueError, TypeError, LookupError, zlib.error) as error:
        raise SenoneError(
            f"{path}: not a usable senone model ({error}). Copy it again, or train a new one."
        ) from None


def format_version(path: Path) -> int:
    """Of a file that `load` accepts."""
    return msgspec.json.decode(tensorfile.read(path)[0], type=_Versioned).format_version


def as_model(source: Model | PathLike) -> Model:
    return source if isinstance(source, Model) else load(source)


def _assemble(header: _Header, tensors: Tensors) -> Model:
    shape = _fetch(tensors, "front_end.shape", np.int16)
    front_end = FrontEnd(header.sample_rate, shape, header.tracking)
    layers = tuple(
        Layer(taps, **_restore(tensors, f"layer.{index}", _LAYER))
        for index, taps in enumerate(header.taps)
    )
    lm = NGram.from_tensors(tuple(_decompress(tensors, "lm.vocabulary").split("\n")), tensors)
    if len(lm.orders) != header.lm_order:
        raise ValueError("a part of its language model is missing")
    return Model(
        front_end,
        Network(len(front_end.shape), header.stride, header.activation, header.levels, layers),
        header.phones,
        Tree(**_restore(tensors, "tree", _TREE)),
        Lexicon(_decompress(tensors, "lexicon")),
        lm,
        header.decoding,
        header.provenance,
        header.language,
    )


def _store(prefix: str, record: object, fields: dict[str, Any]) -> Tensors:
    return {f"{prefix}.{name}": getattr(record, name).astype(kind) for name, kind in fields.items()}


def _restore(tensors: Tensors, prefix: str, fields: dict[str, Any]) -> Tensors:
    return {name: _fetch(tensors, f"{prefix}.{name}", kind) for name, kind in fields.items()}


def _fetch(tensors: Tensors, name: str, kind: DTypeLike) -> NDArray[Any]:
    if name not in tensors or tensors[name].dtype != kind:
        raise ValueError(f"its {name} is missing or has the wrong type")
    return tensors[name]


def _compress(text: str) -> NDArray[Any]:
    return np.frombuffer(zlib.compress(text.encode()), np.uint8)


def _decompress(tensors: Tensors, name: str) -> str:
    inflater = zlib.decompressobj()
    data = inflater.decompress(_fetch(tensors, name, np.uint8).tobytes(), _MAX_TEXT_BYTES)
    if not inflater.eof:
        raise ValueError(f"its {name} is cut short or too large")
    return data.decode()
