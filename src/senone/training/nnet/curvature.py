"""Curvature initialisation (Zhou and Ou, 2013): start where the activation bends most."""

import math
from collections.abc import Callable
from functools import cache

import torch
from torch import Tensor


@cache
def best_deviation(activation: Callable[[Tensor], Tensor]) -> float:
    """The D that maximises E|f''(z)| for z ~ N(0, D²), by quadrature."""
    with torch.enable_grad():
        z = torch.linspace(-30, 30, 6001, dtype=torch.float64, requires_grad=True)
        (slopes,) = torch.autograd.grad(activation(z).sum(), z, create_graph=True)
        (bends,) = torch.autograd.grad(slopes.sum(), z, materialize_grads=True)
    if not bends.any():
        raise ValueError("a piecewise-linear activation has no curvature to aim for")
    best = 1.0
    for reach in (10, 1.05):  # Coarsely, then finely.
        deviations = best * reach ** torch.linspace(-1, 1, 201, dtype=torch.float64)
        densities = torch.exp(-0.5 * (z.detach() / deviations[:, None]) ** 2) / deviations[:, None]
        best = float(deviations[(densities @ bends.abs()).argmax()])
    return best


def weight_deviation(net_deviation: float, inputs: Tensor) -> float:
    """The s for which weights from N(0, s²) give sample `inputs` (count, N) that deviation.

    With zero biases a unit's net input has variance s² · Σ E[x²], which is s² · N for N(0, 1).
    """
    return net_deviation / math.sqrt(float(inputs.square().mean(dim=0).sum()) + 1e-12)
