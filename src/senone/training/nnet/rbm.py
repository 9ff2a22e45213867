"""Restricted Boltzmann machines, trained by one step of contrastive divergence."""

from collections.abc import Iterable
from dataclasses import dataclass

import torch
from torch import Tensor

from senone.training.distributed import ALONE, ProcessGroup


@dataclass
class RBM:
    """Hidden units are Bernoulli. Visible ones are too, or else Gaussian with variance 1."""

    weight: Tensor  # (hidden, visible)
    hidden_bias: Tensor
    visible_bias: Tensor
    gaussian: bool
    group: ProcessGroup = ALONE
    generator: torch.Generator | None = None

    @staticmethod
    def starting_from(weight: Tensor, gaussian: bool, group: ProcessGroup = ALONE) -> RBM:
        hidden, visible = weight.shape
        return RBM(weight, weight.new_zeros(hidden), weight.new_zeros(visible), gaussian, group)

    @torch.no_grad()
    def update(self, visible: Tensor, rate: float, sample_all: bool, count: float = 0) -> Tensor:
        """Learn from a batch, by `rate` times its mean gradient, computing in the batch's type.

        The hidden units are always sampled first. The reconstruction and its hidden units are
        sampled too if `sample_all`, and are otherwise their means. Returns the summed squared
        error of the reconstruction. `count` is the vectors in all the processes' batches.
        """
        weight, up, down = (
            p.to(visible) for p in (self.weight, self.hidden_bias, self.visible_bias)
        )
        hidden = self._draw(torch.addmm(up, visible, weight.T).sigmoid_())
        recalled = torch.addmm(down, hidden, weight)
        if not self.gaussian:
            recalled = self._draw(recalled.sigmoid_()) if sample_all else recalled.sigmoid_()
        elif sample_all:
            recalled += torch.randn(
                recalled.shape, device=recalled.device, generator=self.generator
            )
        echoed = torch.addmm(up, recalled, weight.T).sigmoid_()
        echoed = self._draw(echoed) if sample_all else echoed
        errors = (visible - recalled).float()
        statistics = (
            torch.cat((hidden, -echoed)).T @ torch.cat((visible, recalled)),
            (hidden - echoed).float().sum(dim=0),
            errors.sum(dim=0),
        )
        for parameter, statistic in zip(self.state_dict().values(), statistics, strict=True):
            parameter.add_(
                self.group.all_reduce(statistic.float()), alpha=rate / (count or len(visible))
            )
        return errors.square().sum()

    def state_dict(self) -> dict[str, Tensor]:
        return {name: value for name, value in vars(self).items() if isinstance(value, Tensor)}

    def load_state_dict(self, state: dict[str, Tensor]) -> None:
        for name, value in self.state_dict().items():
            value.copy_(state[name])

    def run_pass(self, batches: Iterable[Tensor], rate: float, sample_all: bool) -> float:
        """Returns the squared reconstruction error per vector."""
        total, seen = self.weight.new_zeros(()), 0.0
        nothing = self.weight[:0]
        for visible, (count,) in self.group.in_step(
            batches, lambda batch: [0 if batch is None else len(batch)]
        ):
            total += self.update(nothing if visible is None else visible, rate, sample_all, count)
            seen += count
        return self.group.total(total.item())[0] / max(seen, 1)

    def _draw(self, chances: Tensor) -> Tensor:
        # Several times faster than torch.bernoulli on a CPU.
        draws = torch.rand(chances.shape, device=chances.device, generator=self.generator)
        return draws.lt_(chances).to(chances.dtype)
