"""Every setting of training. A setting of 0 that says so is sized from the corpus."""

import difflib
import math
import tomllib
from collections.abc import Mapping
from pathlib import Path
from typing import Annotated, Any, Literal

import msgspec
from msgspec import Meta
from msgspec.structs import replace

from senone.errors import SenoneError
from senone.files import PathLike, read_lines
from senone.fixedpoint import MAX_K, Activation
from senone.network.layers import MAX_LAYERS, MAX_OFFSET, MAX_STRIDE

_BUNDLED = Path(__file__).parent / "recipes"

Share = Annotated[float, Meta(ge=0, le=1)]
Passes = Annotated[int, Meta(ge=0, le=10_000)]
Rate = Annotated[float, Meta(gt=0, le=10)]
BatchSize = Annotated[int, Meta(ge=0, le=1 << 16)]


class _Section(msgspec.Struct, frozen=True, forbid_unknown_fields=True):
    pass


class TreeSettings(_Section, frozen=True):
    senones: Annotated[int, Meta(ge=0, le=30_000)] = 0  # At most; 0 is sized.
    right_context: bool = True


class NetworkSettings(_Section, frozen=True):
    activation: Activation = "clip"
    layers: Annotated[int, Meta(ge=1, lt=MAX_LAYERS)] = 4
    width: Annotated[int, Meta(ge=0, le=4096)] = 0  # 0 is sized.
    stride: Annotated[int, Meta(ge=1, le=MAX_STRIDE)] = 3
    input_context: Annotated[int, Meta(ge=0, le=MAX_OFFSET)] = 1  # Steps on each side.
    hidden_context: Annotated[int, Meta(ge=0, le=1)] = 1
    batch_norm: bool = True
    skip: bool = False
    dilate: int = 0
    dropout: float = 0.0


class PretrainSettings(_Section, frozen=True):
    method: Literal["discriminative", "none"] = "discriminative"
    passes: Annotated[int, Meta(ge=1, le=100)] = 1  # Per stage.


class FinetuneSettings(_Section, frozen=True):
    passes: Passes = 0  # 0 is sized.
    objective: Literal["mmi", "cross_entropy"] = "mmi"
    optimizer: Literal["muon", "adamw"] = "muon"
    learning_rate: Rate = 0.02
    weight_decay: Share = 0.1
    batch_size: BatchSize = 0  # In steps; 0 is sized.
    sparsity: Share = 0.2  # Weight of the L1 penalty on activations.
    xent: float = 0.1
    tolerance: int = 2
    boost: float = 1.5
    power: float = 1.0


class QuantizeSettings(_Section, frozen=True):
    k: Annotated[int, Meta(ge=1, le=MAX_K)] = 4
    scale: Literal["row", "layer"] = "row"
    rounding: Literal["during", "after"] = "during"


class AugmentSettings(_Section, frozen=True):
    tempo: Annotated[float, Meta(ge=0, le=0.5)] = 0.15  # Largest relative change.
    warp: Annotated[float, Meta(ge=0, le=0.5)] = 0.1
    masking: Share = 0.04  # Of the bands, and of the frames.
    # Shares of the utterances.
    noise: Share = 0.3
    reverberation: Share = 0.15
    channel: Share = 0.5
    edges: Share = 0.3
    non_speech: Share = 0.03


class Recipe(_Section, frozen=True):
    held_out: Annotated[float, Meta(ge=0, le=0.5)] = 0.1
    tree: TreeSettings = TreeSettings()
    network: NetworkSettings = NetworkSettings()
    pretrain: PretrainSettings = PretrainSettings()
    finetune: FinetuneSettings = FinetuneSettings()
    quantize: QuantizeSettings = QuantizeSettings()
    augment: AugmentSettings = AugmentSettings()

    def settings(self) -> dict[str, Any]:
        """Each value by the key that `--set` takes."""
        return _flatten(msgspec.to_builtins(self))

    def sized(self, hours: float) -> "Recipe":
        """Fill in the settings that follow the amount of speech."""
        senones = round(min(500 * hours**0.5, 6000))
        width = 64 * round(min(max(3.4 * hours**0.3, 2), 12))
        passes = round(min(max(45 * hours**-0.25, 8), 100))
        batch_size = 1536 * math.ceil(min(hours / 3, 4))
        return replace(
            self,
            tree=replace(self.tree, senones=self.tree.senones or senones),
            network=replace(self.network, width=self.network.width or width),
            finetune=replace(
                self.finetune,
                passes=self.finetune.passes or passes,
                batch_size=self.finetune.batch_size or batch_size,
            ),
        )


def load_recipe(source: PathLike = "default", settings: Mapping[str, Any] | None = None) -> Recipe:
    """Read a bundled recipe or a TOML file, then apply `settings` such as {"quantize.k": 3}."""
    bundled = {path.stem: path for path in sorted(_BUNDLED.glob("*.toml"))}
    path = bundled.get(str(source), Path(source))
    if not path.is_file():
        raise SenoneError(f"{source}: no such recipe. Give a TOML file, or {', '.join(bundled)}.")
    try:
        from_file = _flatten(tomllib.loads("\n".join(read_lines(path))))
    except tomllib.TOMLDecodeError as error:
        raise SenoneError(f"{path}: {error}. Correct the TOML.") from None
    values = msgspec.to_builtins(Recipe())
    known = Recipe().settings()
    for origin, changes in ((f"{path}: ", from_file), ("", _flatten(settings or {}))):
        for key, value in changes.items():
            if key not in known:
                nearest = difflib.get_close_matches(key, known, 3, cutoff=0.5) or list(known)
                raise SenoneError(f"{origin}{key} is not a setting. Try {', '.join(nearest)}.")
            section, _, name = key.rpartition(".")
            (values[section] if section else values)[name] = value
            try:
                msgspec.convert(values, Recipe, strict=False)
            except msgspec.ValidationError as error:
                cause = str(error).partition(" - at ")[0]
                raise SenoneError(
                    f"{origin}{key} cannot be {value!r}: {cause}. Its default is {known[key]!r}."
                ) from None
    return msgspec.convert(values, Recipe, strict=False)


def _flatten(table: Mapping[str, Any], prefix: str = "") -> dict[str, Any]:
    flat = {}
    for key, value in table.items():
        nested = isinstance(value, Mapping)
        flat |= _flatten(value, f"{prefix}{key}.") if nested else {prefix + key: value}
    return flat
