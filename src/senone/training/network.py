"""The float twin of the integer network, which can round as that does while it learns."""

import itertools
from collections.abc import Sequence

import torch
from torch import Tensor, nn
from torch.nn import functional

from senone.fixedpoint import MAX_WEIGHT, power_of_two_table
from senone.network import Tap
from senone.training.recipe import NetworkSettings, QuantizeSettings


class Affine(nn.Module):
    """Splices `taps`, multiplies by a matrix, and then normalises or adds a bias."""

    def __init__(self, taps: Sequence[Tap], widths: list[int], units: int, normalize: bool) -> None:
        super().__init__()
        self.taps = tuple(taps)
        inputs = sum(widths[tap.source] for tap in taps)
        self.weight = nn.Parameter(torch.randn(units, inputs) * inputs**-0.5)
        self.bias = None if normalize else nn.Parameter(torch.zeros(units))
        self.norm = nn.BatchNorm1d(units, momentum=0.03) if normalize else None

    def forward(self, sources: list[Tensor], weight: Tensor, offset: Tensor | None) -> Tensor:
        """Sources have shape (rows, steps, width). `offset` is added to the products."""
        if self.bias is not None:
            offset = self.bias if offset is None else offset + self.bias
        weight = weight.to(sources[0].dtype)
        offset = None if offset is None else offset.to(weight.dtype)
        total, column = None, 0
        for source, taps in itertools.groupby(self.taps, lambda tap: tap.source):
            offsets = [tap.offset for tap in taps]
            end = column + len(offsets) * sources[source].shape[2]
            own = weight if end - column == weight.shape[1] else weight[:, column:end]
            product = _convolve(sources[source], own, offset if total is None else None, offsets)
            total, column = product if total is None else total + product, end
        assert total is not None
        return total if self.norm is None else self.norm(total.flatten(0, 1)).view_as(total)


def _convolve(inputs: Tensor, weight: Tensor, bias: Tensor | None, offsets: list[int]) -> Tensor:
    """Splice evenly spaced `offsets` about 0. With channels last, nothing is copied."""
    if len(offsets) == 1:
        return functional.linear(inputs, weight, bias)
    outputs = functional.conv2d(
        inputs.unsqueeze(1).permute(0, 3, 1, 2),
        weight.reshape(len(weight), 1, len(offsets), -1).permute(0, 3, 1, 2),
        bias,
        padding=(0, offsets[-1]),
        dilation=(1, offsets[1] - offsets[0]),
    )
    return outputs.permute(0, 2, 3, 1).squeeze(1)


class FloatNetwork(nn.Module):
    """Outputs log-likelihoods up to a constant: adding the log priors gives a softmax's input.

    It starts with no hidden layer. `mean` and `scale` standardise each column of the input.
    """

    mean: Tensor
    scale: Tensor

    def __init__(
        self, settings: NetworkSettings, mean: Tensor, scale: Tensor, senones: int
    ) -> None:
        super().__init__()
        self.settings = settings
        self.register_buffer("mean", mean)
        self.register_buffer("scale", scale)
        self._senones = senones
        self._widths = [len(mean)]
        self._hidden = nn.ModuleList()
        self.output = Affine([Tap(0, 0)], self._widths, senones, normalize=False)

    @property
    def layers(self) -> list[Affine]:
        return [layer for layer in (*self._hidden, self.output) if isinstance(layer, Affine)]

    @property
    def reach(self) -> int:
        return max(abs(tap.offset) for layer in self.layers for tap in layer.taps)

    def grow(self) -> None:
        """Keep the hidden layers, add a random one, and replace the output layer."""
        settings, depth = self.settings, len(self._hidden)
        context = settings.hidden_context if depth else settings.input_context
        spacing = 2 if settings.dilate and depth >= settings.dilate else 1
        taps = [Tap(depth, offset * spacing) for offset in range(-context, context + 1)]
        if settings.skip and depth >= 2:
            taps.append(Tap(depth - 1, 0))
        layer = Affine(taps, self._widths, settings.width, settings.batch_norm)
        if layer.norm and settings.activation == "clip":
            nn.init.constant_(layer.norm.weight, 0.4)
        self._hidden.append(layer)
        self._widths.append(settings.width)
        self.output = Affine([Tap(depth + 1, 0)], self._widths, self._senones, normalize=False)
        self.to(self.mean.device)

    def forward(
        self, inputs: Tensor, present: Tensor, rounding: QuantizeSettings | None = None
    ) -> tuple[Tensor, list[Tensor]]:
        """Map (rows, steps, width) to scores and hidden activations, in the type of `inputs`.

        Every layer's output is zero where `present`, of shape (rows, steps), is false.
        """
        sources = [inputs]
        mask = present.unsqueeze(2).to(inputs.dtype)
        for layer in self.layers:
            weight = self.standardized_weight(layer)
            if rounding:
                per_row = rounding.scale == "row" and layer is not self.output
                weight = _round_weights(weight, per_row)
            net = layer(sources, weight, self.centring(layer, weight))
            if layer is self.output:
                break
            clipped = self.settings.activation == "clip"
            active = functional.hardtanh(net, 0.0, 1.0) if clipped else torch.sigmoid(net)
            if rounding:
                active = _RoundActivations.apply(active, rounding.k)  # type: ignore[no-untyped-call]
            active = active * mask
            if self.training and self.settings.dropout and not rounding:
                p = self.settings.dropout
                keep = (1 + 2 * p * (2 * torch.rand(len(active), 1, active.shape[2]) - 1)).to(active.dtype)
                active = active * keep
            sources.append(active)
        return net, sources[1:]

    def standardized_weight(self, layer: Affine) -> Tensor:
        """The weights that apply to the layer's sources as they are."""
        reads_input = layer.taps[0].source == 0
        return layer.weight * self.scale.repeat(len(layer.taps)) if reads_input else layer.weight

    def centring(self, layer: Affine, weight: Tensor) -> Tensor | None:
        reads_input = layer.taps[0].source == 0
        return -(weight @ self.mean.repeat(len(layer.taps)).to(weight)) if reads_input else None


def _round_weights(weight: Tensor, per_row: bool) -> Tensor:
    """As `fixedpoint.quantize_weights`, with the gradient passed straight through."""
    with torch.no_grad():
        peaks = weight.abs().amax(dim=1, keepdim=True) if per_row else weight.abs().amax()
        scales = peaks.clamp(min=1e-30) / MAX_WEIGHT
        error = (weight / scales).add_(0.5).floor_().mul_(scales).sub_(weight)
    return weight + error


class _RoundActivations(torch.autograd.Function):
    @staticmethod
    def forward(context: object, active: Tensor, k: int) -> Tensor:
        # Indexing by half-steps rounds halves up, with no sum that bfloat16 would round.
        table = torch.tensor(power_of_two_table(k).repeat(2)[1:] / 2**k).to(active)
        return table.index_select(0, (active * 2 ** (k + 1)).int().flatten()).view_as(active)

    @staticmethod
    def backward(context: object, *gradients: Tensor) -> tuple[Tensor, None]:
        return gradients[0], None
