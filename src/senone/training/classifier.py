"""Trains a network on any features and frame labels, given as plain arrays."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import torch

from senone.base.arrays import Floats, Ints
from senone.base.files import PathLike
from senone.base.progress import Track, quietly
from senone.errors import SenoneError
from senone.features import FRAMES_PER_SECOND
from senone.network import Network, NetworkStream, pack, stack_frames
from senone.network.layers import MAX_INPUT, MAX_INPUTS
from senone.training.data.batches import Example
from senone.training.data.examples import Targets
from senone.training.data.loader import ExampleSet
from senone.training.nnet.finetuning import FINISHING_SHARE, FineTuning, fine_tune, objective
from senone.training.nnet.initial import initial_network
from senone.training.nnet.network import FloatNetwork
from senone.training.nnet.pretraining import Pass
from senone.training.nnet.quantize import quantize
from senone.training.recipe import load_recipe
from senone.training.run import Run

_STEPS_PER_DEVIATION = 16
_MAX_LABELS = 100_000


@dataclass(frozen=True)
class FeatureScale:
    """Maps float features to the network's 7 bits, which span four deviations each way."""

    mean: Floats
    deviation: Floats

    def __call__(self, features: Floats) -> Ints:
        _check_features([features], len(self.mean))
        steps = (features - self.mean) / self.deviation * _STEPS_PER_DEVIATION
        integers: Ints = np.clip(np.rint(steps) + (MAX_INPUT + 1) // 2, 0, MAX_INPUT).astype(
            np.uint8
        )
        return integers


@dataclass(frozen=True)
class FrameClassifier:
    network: Network
    twin: FloatNetwork
    scale: FeatureScale
    log_priors: Floats
    history: list[Pass]

    def log_likelihoods(self, features: Floats, integer: bool = True) -> Floats:
        """Log posteriors less log priors, of shape (steps, labels): what an HMM decoder takes."""
        inputs = self.scale(features)
        if integer:
            nats: Floats = (
                NetworkStream(pack(self.network)).whole(inputs) * self.network.nats_per_score
            )
        else:
            nats = self.twin.scores(inputs)
        totals = np.logaddexp.reduce(nats + self.log_priors, axis=1, keepdims=True)
        normalised: Floats = (nats - totals).astype(np.float32)
        return normalised


def train_network(
    features: Sequence[Floats],
    labels: Sequence[Ints],
    *,
    label_count: int | None = None,
    unlabelled: Sequence[Floats] = (),
    recipe: PathLike = "classic",
    settings: Mapping[str, Any] | None = None,
    seed: int = 0,
    device: str = "cpu",
    track: Track = quietly,
) -> FrameClassifier:
    """Each utterance has features of shape (frames, dimensions), and a label from 0 up per frame.

    RBM pretraining also learns from the `unlabelled` utterances. The recipe's `tree`, `augment`
    and `held_out` settings do not apply here.
    """
    label_count = _check(features, labels, label_count)
    _check_features(unlabelled, features[0].shape[1])
    frames = sum(map(len, features))
    chosen = load_recipe(recipe, settings).sized(frames / FRAMES_PER_SECOND / 3600)
    if len(unlabelled) and "rbm" not in chosen.pretrain.method:
        raise SenoneError(
            "Only RBM pretraining learns from unlabelled features. Leave them out, or set "
            "pretrain.method to rbm."
        )
    mean = sum(matrix.sum(axis=0, dtype=np.float64) for matrix in features) / frames
    variance = sum(((matrix - mean) ** 2).sum(axis=0) for matrix in features) / frames
    scale = FeatureScale(np.asarray(mean), np.where(variance > 0, np.sqrt(variance), 1))
    stride = chosen.network.stride
    if len(scale.mean) * stride * (2 * chosen.network.input_context + 1) > MAX_INPUTS:
        raise SenoneError(
            f"The first layer would have over {MAX_INPUTS:,} inputs. Use fewer features, or lower "
            "network.input_context."
        )

    def example_of(matrix: Floats, targets: Ints) -> Example:
        middles = np.minimum(np.arange(0, len(matrix), stride) + stride // 2, len(matrix) - 1)
        step_labels = targets[middles].astype(np.int64)
        return Example(stack_frames(scale(matrix), stride), step_labels, step_labels)

    labelled = [
        example_of(matrix, targets) for matrix, targets in zip(features, labels, strict=True)
    ]
    extra = [example_of(matrix, np.zeros(len(matrix), int)) for matrix in unlabelled]
    counts = (
        np.bincount(np.concatenate([example.labels for example in labelled]), minlength=label_count)
        + 1
    )
    targets = Targets(
        np.log(counts / counts.sum()),
        np.arange(label_count).repeat(2).reshape(-1, 2),
        [example.labels[np.diff(example.labels, prepend=-1) != 0] for example in labelled],
    )
    data, everything = ExampleSet.of(labelled), ExampleSet.of(labelled + extra)
    with Run(seed, torch.device(device), track=track).seeded() as run:
        twin, history = initial_network(data, everything, targets, chosen, run)
        state = FineTuning(twin, objective(twin, data, targets, chosen, run), chosen, run, history)
        fine_tune(state, [data], "Fine-tuning", until=FINISHING_SHARE)
        fine_tune(state, [data], "Finishing", until=0)
    network = quantize(twin, chosen.quantize)
    return FrameClassifier(network, twin, scale, targets.log_priors, state.history)


def _check(features: Sequence[Floats], labels: Sequence[Ints], label_count: int | None) -> int:
    if len(features) != len(labels) or sum(map(len, features)) < 2:
        raise SenoneError("Give a list of feature matrices, and a list of as many label vectors.")
    _check_features(features, features[0].shape[-1])
    limit = label_count or _MAX_LABELS
    for index, (matrix, targets) in enumerate(zip(features, labels, strict=True)):
        if targets.shape != (len(matrix),) or targets.dtype.kind not in "iu":
            raise SenoneError(
                f"Utterance {index} has {len(matrix)} frames, but {targets.dtype} labels of "
                f"shape {targets.shape}. Give one integer for each frame."
            )
        if ((targets < 0) | (targets >= limit)).any():
            raise SenoneError(
                f"Utterance {index} has a label outside 0 to {limit - 1}. Renumber it."
            )
    return label_count or max(int(targets.max(initial=0)) for targets in labels) + 1


def _check_features(features: Sequence[Floats], dimensions: int) -> None:
    for index, matrix in enumerate(features):
        if matrix.shape[1:] != (dimensions,) or not np.isfinite(matrix).all():
            raise SenoneError(
                f"The features of utterance {index}, of shape {matrix.shape}, must be finite and "
                f"of shape (frames, {dimensions})."
            )
