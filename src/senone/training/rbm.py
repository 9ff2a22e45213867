"""Restricted Boltzmann machines, trained by one step of contrastive divergence."""

from collections.abc import Iterable
from dataclasses import dataclass

import torch
from torch import Tensor


@dataclass
class RBM:
    """Hidden units are Bernoulli. Visible ones are too, or else Gaussian with variance 1."""

    weight: Tensor  # (hidden, visible)
    hidden_bias: Tensor
    visible_bias: Tensor
    gaussian: bool

    @staticmethod
    def starting_from(weight: Tensor, gaussian: bool) -> "RBM":
        hidden, visible = weight.shape
        return RBM(weight, weight.new_zeros(hidden), weight.new_zeros(visible), gaussian)

    @torch.no_grad()
    def update(self, visible: Tensor, rate: float, sample_all: bool) -> float:
        """Learn from a batch, by `rate` times its mean gradient, computing in the batch's type.

        The hidden units are always sampled first. The reconstruction and its hidden units are
        sampled too if `sample_all`, and are otherwise their means. Returns the summed squared
        error of the reconstruction.
        """
        weight, up, down = (
            p.to(visible) for p in (self.weight, self.hidden_bias, self.visible_bias)
        )
        hidden = _draw(torch.addmm(up, visible, weight.T).sigmoid_())
        recalled = torch.addmm(down, hidden, weight)
        if not self.gaussian:
            recalled = _draw(recalled.sigmoid_()) if sample_all else recalled.sigmoid_()
        elif sample_all:
            recalled += torch.randn(recalled.shape, device=recalled.device)
        echoed = torch.addmm(up, recalled, weight.T).sigmoid_()
        echoed = _draw(echoed) if sample_all else echoed
        step, errors = rate / len(visible), (visible - recalled).float()
        statistics = torch.cat((hidden, -echoed)).T @ torch.cat((visible, recalled))
        self.weight.add_(statistics, alpha=step)
        self.hidden_bias.add_((hidden - echoed).float().sum(dim=0), alpha=step)
        self.visible_bias.add_(errors.sum(dim=0), alpha=step)
        return float(errors.square().sum())

    def state_dict(self) -> dict[str, Tensor]:
        return {name: own for name, own in vars(self).items() if isinstance(own, Tensor)}

    def load_state_dict(self, state: dict[str, Tensor]) -> None:
        for name, own in self.state_dict().items():
            own.copy_(state[name])

    def run_pass(self, batches: Iterable[Tensor], rate: float, sample_all: bool) -> float:
        """Returns the squared reconstruction error per vector."""
        total, count = 0.0, 0
        for visible in batches:
            total += self.update(visible, rate, sample_all)
            count += len(visible)
        return total / max(count, 1)


def _draw(chances: Tensor) -> Tensor:
    # Several times faster than torch.bernoulli on a CPU.
    return torch.rand(chances.shape, device=chances.device).lt_(chances).to(chances.dtype)
