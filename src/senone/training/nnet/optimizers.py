"""The rules that turn gradients into updates."""

from collections.abc import Iterable
from typing import Any

import torch
from torch import Tensor
from torch.optim import SGD, AdamW, Optimizer

from senone.training.nnet.network import Affine
from senone.training.recipe import FinetuneSettings

# Iterating this odd polynomial drives every singular value towards 1.
_NEWTON_SCHULZ = (3.4445, -4.7750, 2.0315)
_ITERATIONS = 4


class Muon(Optimizer):
    """Momentum made orthogonal (Jordan and others, 2024), scaled to the size of an Adam update.

    torch's own always works in bfloat16, which is very slow on a CPU that lacks it.
    """

    def __init__(self, matrices: Iterable[Tensor], settings: FinetuneSettings, dtype: torch.dtype):
        super().__init__(
            matrices, {"lr": settings.learning_rate, "weight_decay": settings.weight_decay}
        )
        self._momentum = settings.inertia
        self._dtype = dtype

    @torch.no_grad()
    def step(self, closure: Any = None) -> Any:
        for group in self.param_groups:
            for matrix in group["params"]:
                if matrix.grad is None:  # Its task had no rows in this batch.
                    continue
                state = self.state[matrix]
                if not state:
                    state["momentum"] = torch.zeros_like(matrix)
                momentum = state["momentum"].lerp_(matrix.grad, 1 - self._momentum)
                update = _orthogonalize(matrix.grad.lerp(momentum, self._momentum).to(self._dtype))
                matrix.mul_(1 - group["lr"] * group["weight_decay"])
                matrix.add_(update, alpha=-group["lr"] * 0.2 * max(matrix.shape) ** 0.5)


def _orthogonalize(matrix: Tensor) -> Tensor:
    if len(matrix) > matrix.shape[1]:
        return _orthogonalize(matrix.T).T
    a, b, c = _NEWTON_SCHULZ
    matrix = matrix / (torch.linalg.vector_norm(matrix, dtype=torch.float32) + 1e-12)
    for _ in range(_ITERATIONS):
        gram = matrix @ matrix.T
        matrix = torch.addmm(matrix, torch.addmm(gram, gram, gram, beta=b, alpha=c), matrix, beta=a)
    return matrix


def optimizers_for(
    layers: list[Affine], settings: FinetuneSettings, dtype: torch.dtype
) -> list[Optimizer]:
    rate, decay = settings.learning_rate, settings.weight_decay
    vectors = [
        parameter for layer in layers for parameter in layer.parameters() if parameter.ndim == 1
    ]
    hidden = [
        layer.weight for layer in layers if settings.optimizer == "muon" and not layer.is_output
    ]
    others = [layer.weight for layer in layers if settings.optimizer != "muon" or layer.is_output]
    groups: list[dict[str, Any]] = [
        {"params": others, "weight_decay": decay},
        {"params": vectors, "weight_decay": 0.0},
    ]
    if settings.optimizer == "sgd":
        return [SGD(groups, rate, settings.inertia, fused=True)]
    adam = AdamW(groups, rate, betas=(settings.inertia, 0.98), fused=True)
    return [adam, Muon(hidden, settings, dtype)] if hidden else [adam]
