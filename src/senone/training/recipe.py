"""Every setting of training. docs/recipes.md explains them."""

import contextlib
import difflib
import math
import tomllib
from collections.abc import Mapping
from pathlib import Path
from typing import Annotated, Any, Literal

import msgspec
from msgspec import Meta
from msgspec.structs import replace

from senone.base.files import PathLike, read_lines
from senone.base.fixedpoint import MAX_K, Activation, Levels, Scheme
from senone.errors import SenoneError
from senone.network.layers import MAX_INPUTS, MAX_LAYERS, MAX_OFFSET, MAX_STRIDE, Network

_BUNDLED = Path(__file__).parent / "recipes"
ROW_STEPS = 96  # Time-delay layers and MMI learn from rows of this many steps.
SMALL_BATCH = 16
_LEAST_NOVELTY = 0.25
_FIXED_BY_WEIGHTS, _FIXED_BY_A_TREE = ("network.", "quantize."), ("tree.",)
_SIZED_BY_PASSES = ("augment.masking", "augment.mixing")
_INHERITED = ("augment.", "finetune.objective", "finetune.boost", "finetune.sparsity")

Share = Annotated[float, Meta(ge=0, le=1)]
Passes = Annotated[int, Meta(ge=1, le=10_000)]
Rate = Annotated[float, Meta(gt=0, le=10)]
BatchSize = Annotated[int, Meta(ge=1, le=1 << 16)]
Auto = Literal["auto"]


class _Section(msgspec.Struct, frozen=True, forbid_unknown_fields=True):
    pass


class TreeSettings(_Section, frozen=True):
    senones: Annotated[int, Meta(ge=1, le=30_000)] | Auto = "auto"


class NetworkSettings(_Section, frozen=True):
    activation: Activation = "clip"
    layers: Annotated[int, Meta(ge=1, lt=MAX_LAYERS)] = 7
    width: Annotated[int, Meta(ge=1, le=4096)] | Auto = "auto"
    least_width: Annotated[int, Meta(ge=1, le=2048)] = 128
    stride: Annotated[int, Meta(ge=1, le=MAX_STRIDE)] = 3
    input_context: Annotated[int, Meta(ge=0, le=MAX_OFFSET)] = 1
    hidden_context: Annotated[int, Meta(ge=0, le=4)] = 1
    batch_norm: bool = True
    init: Literal["auto", "curvature", "fan_in"] | Annotated[float, Meta(gt=0, le=100)] = "auto"


class PretrainSettings(_Section, frozen=True):
    method: Literal["discriminative", "rbm", "rbm+discriminative", "none"] = "discriminative"
    passes: Passes = 1
    hours: Annotated[float, Meta(gt=0, le=1e6)] = 1.0
    learning_rate: Rate | Auto = "auto"
    batch_size: BatchSize | Auto = "auto"


class RbmSettings(_Section, frozen=True):
    passes: Passes = 3
    learning_rate: Rate = 0.1
    gaussian_learning_rate: Rate = 0.005
    batch_size: BatchSize = 100
    reconstruction: Literal["means", "samples"] = "means"


class FinetuneSettings(_Section, frozen=True):
    passes: Passes | Auto = "auto"
    until_movement: Share = 0.0
    objective: Literal["mmi", "cross_entropy"] = "mmi"
    boost: Annotated[float, Meta(ge=0, le=10)] | Auto = "auto"
    smoothing: Annotated[float, Meta(ge=0, le=10)] = 0.25
    optimizer: Literal["muon", "adamw", "sgd"] = "muon"
    learning_rate: Rate = 0.012
    schedule: Literal["linear", "constant"] = "linear"
    momentum: Annotated[float, Meta(ge=0, lt=1)] | Auto = "auto"
    weight_decay: Share = 0.1
    batch_size: BatchSize | Auto = "auto"
    sparsity: Share | Auto = "auto"

    @property
    def inertia(self) -> float:
        """The momentum. With an update every few frames, any would make SGD diverge."""
        if self.momentum != "auto":
            return self.momentum
        return 0.0 if self.optimizer == "sgd" and int(self.batch_size) < SMALL_BATCH else 0.9


class QuantizeSettings(_Section, frozen=True):
    activations: Scheme = "pow2"
    k: Annotated[int, Meta(ge=1, le=MAX_K)] = 4
    scale: Literal["row", "layer"] = "row"
    rounding: Literal["during", "after"] = "during"

    @property
    def levels(self) -> Levels:
        return Levels(self.activations, self.k)


class AugmentSettings(_Section, frozen=True):
    tempo: Annotated[float, Meta(ge=0, le=0.5)] = 0.15
    warp: Annotated[float, Meta(ge=0, le=0.5)] = 0.1
    masking: Share | Auto = "auto"
    mixing: Annotated[float, Meta(ge=0, le=0.5)] | Auto = "auto"
    noise: Share = 0.3
    least_snr: Annotated[float, Meta(ge=-10, le=40)] = 10.0
    talkers: Share = 0.15
    reverberation: Share = 0.15
    channel: Share = 0.5
    edges: Share = 0.3
    non_speech: Share = 0.03


class FilterSettings(_Section, frozen=True):
    utterance: Share = 0.5
    word: Share = 0.5


class MultitaskSettings(_Section, frozen=True):
    method: Literal["heads", "pooled"] = "pooled"
    private_layers: Annotated[int, Meta(ge=0, lt=MAX_LAYERS)] = 0
    weight: Annotated[float, Meta(gt=0, le=100)] = 1.0
    merge_share: Share | Auto = "auto"
    output: Literal["merge", "discard"] = "merge"
    rounds: Annotated[int, Meta(ge=0, le=20)] = 2


class AdaptSettings(_Section, frozen=True):
    passes: Annotated[float, Meta(gt=0, le=10)] = 0.3
    learning_rate: Annotated[float, Meta(gt=0, le=10)] = 0.25
    anchor: Annotated[float, Meta(ge=0, le=100)] = 0.1


class Recipe(_Section, frozen=True):
    held_out: Annotated[float, Meta(ge=0, le=0.4)] = 0.1
    tree: TreeSettings = TreeSettings()
    network: NetworkSettings = NetworkSettings()
    pretrain: PretrainSettings = PretrainSettings()
    rbm: RbmSettings = RbmSettings()
    finetune: FinetuneSettings = FinetuneSettings()
    quantize: QuantizeSettings = QuantizeSettings()
    augment: AugmentSettings = AugmentSettings()
    filter: FilterSettings = FilterSettings()
    multitask: MultitaskSettings = MultitaskSettings()
    adapt: AdaptSettings = AdaptSettings()
    given: tuple[str, ...] = ()  # The keys that the user set, in a file or one by one.

    def settings(self) -> dict[str, Any]:
        """Each value by the key that `--set` takes."""
        values = _flatten(msgspec.to_builtins(self))
        del values["given"]
        return values

    def sized(self, hours: float, share_of_passes: float = 1) -> Recipe:
        """Fill in each "auto" that follows the amount of speech, or another setting."""
        finetune = _fill(
            self.finetune,
            passes=math.ceil(share_of_passes * round(min(max(105 * hours**-0.5, 8), 130))),
            batch_size=16 * ROW_STEPS * math.ceil(min(hours / 2, 4)),
        )
        # A margin and a heavier penalty help a network that sees its data often, and hurt others.
        finetune = _fill(
            finetune,
            boost=round(min(max(finetune.passes - 30, 0) / 60, 1.5), 3),
            sparsity=round(min(max(finetune.passes / 600, 0.1), 0.2), 3),
        )
        repetition = min(max(int(finetune.passes) - 15, 0) / 30, 1)  # These do so too.
        augment = _fill(
            self.augment,
            mixing=round(0.3 * repetition, 3),
            masking=round(0.02 + 0.03 * repetition, 3),
        )
        network = _fill(
            self.network,
            width=max(64 * round(min(2.9 * hours**0.3, 12)), self.network.least_width),
            init="curvature" if self.network.activation == "sigmoid" else "fan_in",
        )
        rate, size = finetune.learning_rate, finetune.batch_size
        return replace(
            self,
            tree=_fill(self.tree, senones=round(min(380 * hours**0.5, 6000)) + 1),
            network=network,
            pretrain=_fill(self.pretrain, learning_rate=rate, batch_size=size),
            finetune=finetune,
            augment=augment,
        )

    def inheriting(self, earlier: Mapping[str, Any], with_tree: bool) -> Recipe:
        """For more training of a network whose settings were `earlier`.

        Its shape cannot change. Its loss and noise stay too, unless the user has set them.
        """
        fixed = _FIXED_BY_WEIGHTS + _FIXED_BY_A_TREE * with_tree
        ours, recipe = self.settings(), self
        for key, value in earlier.items():
            if key.startswith(fixed) and key in self.given and ours[key] not in (value, "auto"):
                raise SenoneError(
                    f"{key} is {value!r} in the model to continue from, and cannot "
                    "change. Leave out that setting, or its recipe."
                )
            is_kept = key.startswith(_INHERITED) and key not in (*self.given, *_SIZED_BY_PASSES)
            if key.startswith(fixed) or is_kept:
                recipe = _change(recipe, key, value, "The model's ")
        return recipe

    def adapting(self, network: Network, hours: float, novelty: float) -> Recipe:
        """Sized for a trained `network`, which gets fewer and gentler passes.

        `novelty` is the new speech as a share of the old, up to 1.
        """
        rate = self.finetune.learning_rate * self.adapt.learning_rate * max(novelty, _LEAST_NOVELTY)
        # Merged private layers have doubled the model's top, which must not double again.
        depth = self.network.layers - 1 if network.widths[1] == network.widths[-2] else 0
        private_layers = min(self.multitask.private_layers, depth)
        return replace(
            self,
            finetune=replace(self.finetune, learning_rate=rate),
            multitask=replace(self.multitask, private_layers=private_layers),
        ).sized(hours, self.adapt.passes)


def _fill(section: Any, **values: object) -> Any:
    return replace(section, **{k: v for k, v in values.items() if getattr(section, k) == "auto"})


def load_recipe(source: PathLike = "default", settings: Mapping[str, Any] | None = None) -> Recipe:
    """Read a bundled recipe or a TOML file, then apply `settings` such as {"quantize.k": 3}."""
    bundled = {path.stem: path for path in sorted(_BUNDLED.glob("*.toml"))}
    path = bundled.get(str(source), Path(source))
    if not path.is_file():
        raise SenoneError(f"{source}: no such recipe. Give a TOML file, or {', '.join(bundled)}.")
    try:
        from_file = _flatten(tomllib.loads("\n".join(read_lines(path))))
    except (tomllib.TOMLDecodeError, RecursionError) as error:
        raise SenoneError(f"{path}: {error}. Correct the TOML.") from None
    recipe = Recipe()
    for origin, changes in ((f"{path}: ", from_file), ("", _flatten(settings or {}))):
        for key, value in changes.items():
            recipe = _change(recipe, key, value, origin)
    _check_combination(recipe)
    return replace(recipe, given=tuple(sorted({*from_file, *_flatten(settings or {})})))


def _change(recipe: Recipe, key: str, value: object, origin: str) -> Recipe:
    defaults = Recipe().settings()
    if key not in defaults:
        nearest = difflib.get_close_matches(key, defaults, 3, cutoff=0.5) or list(defaults)
        raise SenoneError(f"{origin}{key} is not a setting. Try {', '.join(nearest)}.")
    values = msgspec.to_builtins(recipe)
    section, _, name = key.rpartition(".")
    (values[section] if section else values)[name] = value = _typed(value)
    try:
        return msgspec.convert(values, Recipe)
    except msgspec.ValidationError as error:
        kind = msgspec.inspect.type_info(type(getattr(recipe, section)) if section else Recipe)
        assert isinstance(kind, msgspec.inspect.StructType)
        choices = getattr(next(f.type for f in kind.fields if f.name == name), "values", None)
        cause = f"it is one of {', '.join(choices)}" if choices else str(error).split(" - at ")[0]
        raise SenoneError(
            f"{origin}{key} cannot be {value!r}: {cause}. Its default is {defaults[key]!r}."
        ) from None


def _typed(value: object) -> object:
    """Settings from a command line are text, and those from a script may be numpy's."""
    text = str(value).strip()
    for number in (int, float):
        with contextlib.suppress(ValueError):
            return number(text)
    return {"true": True, "false": False}.get(text.lower(), text)


def _check_combination(recipe: Recipe) -> None:
    network = recipe.network
    if network.activation != "sigmoid" and "rbm" in recipe.pretrain.method:
        raise SenoneError(
            f"An RBM cannot pretrain {network.activation} units: its hidden units are on with a "
            "probability that is a sigmoid of their input. Add --set network.activation=sigmoid."
        )
    if network.activation != "sigmoid" and network.init == "curvature":
        raise SenoneError(
            f"Curvature initialisation needs a smooth activation, and {network.activation} is "
            "piecewise linear. Add --set network.activation=sigmoid."
        )
    if recipe.multitask.private_layers >= network.layers:
        raise SenoneError(
            f"multitask.private_layers must leave one of the {network.layers} hidden layers to be "
            "shared. Lower it."
        )
    merged = recipe.multitask.private_layers > 1 and recipe.multitask.output == "merge"
    if (
        network.width != "auto"
        and network.width * (1 + merged) * (2 * network.hidden_context + 1) > MAX_INPUTS
    ):
        raise SenoneError(
            f"A layer would have over {MAX_INPUTS:,} inputs, whose sum could overflow. "
            "Lower network.width or network.hidden_context."
        )
    for name, size, objective in (
        ("pretrain", recipe.pretrain.batch_size, "cross_entropy"),
        ("finetune", recipe.finetune.batch_size, recipe.finetune.objective),
    ):
        if size == "auto":
            continue
        if size < ROW_STEPS and (network.hidden_context or objective == "mmi"):
            raise SenoneError(
                f"{name}.batch_size is {size}, but time-delay layers and MMI learn from runs of "
                f"{ROW_STEPS} steps. For smaller batches start from --recipe classic."
            )
        if size < SMALL_BATCH and network.batch_norm:
            raise SenoneError(
                f"{name}.batch_size is {size}, too few to normalise. Use {SMALL_BATCH} or "
                "more, or add --set network.batch_norm=false."
            )


def _flatten(table: Mapping[str, Any], prefix: str = "") -> dict[str, Any]:
    flat: dict[str, Any] = {}
    for key, value in table.items():
        nested = isinstance(value, Mapping)
        flat |= _flatten(value, f"{prefix}{key}.") if nested else {prefix + key: value}
    return flat
