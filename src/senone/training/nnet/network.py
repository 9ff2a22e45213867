"""The float twin of the integer network, which can round as that does while it learns."""

import copy
from functools import cache

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional

from senone.base.arrays import Floats, Ints
from senone.base.fixedpoint import MAX_WEIGHT, Levels
from senone.network import stack_frames
from senone.training.nnet.curvature import best_deviation, weight_deviation
from senone.training.nnet.sparse import pays_to_skip_zeros, sparse_product
from senone.training.recipe import NetworkSettings, QuantizeSettings

_CLIP_GAIN = 0.4  # Of a normalised net input at first: few units then pass the top of the clip.
# With AVX2, torch finds a convolution's weight gradient at half the speed of a matrix product's.
_CONVOLVES_SLOWLY = torch.backends.cpu.get_cpu_capability() == "AVX2"


class Affine(nn.Module):
    """Splices `context` steps on each side, multiplies, and then normalises or adds a bias."""

    def __init__(
        self, inputs: int, context: int, units: int, normalize: bool, is_output: bool = False
    ) -> None:
        super().__init__()
        self.is_output = is_output
        self.context = context
        columns = inputs * (2 * context + 1)
        self.weight = nn.Parameter(torch.randn(units, columns) * columns**-0.5)
        self.bias = None if normalize else nn.Parameter(torch.zeros(units))
        self.norm = nn.BatchNorm1d(units, momentum=0.03) if normalize else None

    def forward(
        self, inputs: Tensor, weight: Tensor, bias: Tensor | None, is_sparse: bool = False
    ) -> Tensor:
        """`inputs` has shape (rows, steps, width), and may have been spliced already."""
        weight, bias = weight.to(inputs.dtype), None if bias is None else bias.to(inputs.dtype)
        if is_sparse:
            net = sparse_product(inputs, weight, self.context)
            net = net if bias is None else net.add_(bias)
        elif inputs.shape[2] == weight.shape[1] or (inputs.is_cpu and _CONVOLVES_SLOWLY):
            net = functional.linear(self.splice(inputs), weight, bias)
        else:  # With channels last, a convolution splices without copying.
            image = inputs.unsqueeze(1).permute(0, 3, 1, 2)
            filters = weight.view(len(weight), 1, -1, inputs.shape[2]).permute(0, 3, 1, 2)
            net = functional.conv2d(image, filters, bias, padding=(0, self.context))
            net = net.permute(0, 2, 3, 1).squeeze(1)
        return net if self.norm is None else self.norm(net.flatten(0, 1)).view_as(net)

    def splice(self, inputs: Tensor) -> Tensor:
        if inputs.shape[2] == self.weight.shape[1]:
            return inputs
        padded = functional.pad(inputs, (0, 0, self.context, self.context))
        shifts = range(2 * self.context + 1)
        return torch.cat([padded.narrow(1, shift, inputs.shape[1]) for shift in shifts], 2)

    @torch.no_grad()
    def set_bias(self, bias: Tensor, sample: Tensor) -> None:
        """Make the layer compute `inputs @ weight.T + bias` on inputs like `sample`."""
        if self.bias is not None:
            self.bias.copy_(bias)
        if self.norm is not None:
            variance, mean = torch.var_mean(sample @ self.weight.T, dim=0, correction=0)
            self.norm.running_mean, self.norm.running_var = mean, variance
            self.norm.weight.copy_(torch.sqrt(variance + self.norm.eps))
            self.norm.bias.copy_(mean + bias)


class FloatNetwork(nn.Module):
    """Outputs log-likelihoods up to a constant: adding the log priors gives a softmax's input.

    It starts with no hidden layer. `mean` and `deviation` standardise each column of the input.
    """

    mean: Tensor
    scale: Tensor

    def __init__(
        self, settings: NetworkSettings, mean: Tensor, deviation: Tensor, senones: int
    ) -> None:
        super().__init__()
        self.settings = settings
        self.register_buffer("mean", mean.repeat(2 * settings.input_context + 1))
        self.register_buffer("scale", 1 / deviation.repeat(2 * settings.input_context + 1))
        self.input_width = len(mean)
        self._hidden = nn.ModuleList()
        self.output = Affine(
            len(mean), settings.input_context, senones, normalize=False, is_output=True
        )

    @property
    def hidden(self) -> list[Affine]:
        return [layer for layer in self._hidden if isinstance(layer, Affine)]

    @property
    def layers(self) -> list[Affine]:
        return [*self.hidden, self.output]

    def without_hidden_layers(self) -> FloatNetwork:
        """A copy that standardises its input in the same way, to `grow` again."""
        other = copy.deepcopy(self)
        other._hidden = nn.ModuleList()
        return other

    @torch.no_grad()
    def grow(self, inputs: Tensor, present: Tensor, ready: Affine | None = None) -> None:
        """Keep the hidden layers, add one (random unless `ready`), and replace the output layer.

        `inputs` and `present` are a sample batch, whose statistics set the random weights' size.
        """
        settings, width = self.settings, int(self.settings.width)
        first = not self._hidden
        columns = self.input_width if first else width
        context = settings.input_context if first else settings.hidden_context
        self._hidden.append(layer := ready or Affine(columns, context, width, settings.batch_norm))
        self.output = Affine(width, 0, len(self.output.weight), normalize=False, is_output=True)
        self.to(self.mean.device)
        if ready:
            return
        if settings.init in ("curvature", "fan_in"):
            aim = best_deviation(torch.sigmoid) if settings.init == "curvature" else None
        else:
            aim = float(settings.init)
        if aim:
            deviation = weight_deviation(aim, self.top_inputs(inputs, present))
            layer.weight.copy_(deviation * torch.randn(layer.weight.shape))  # Alike on any device.
        if layer.norm:
            layer.norm.weight.fill_(aim or (_CLIP_GAIN if settings.activation == "clip" else 1.0))

    @torch.no_grad()
    def top_inputs(self, inputs: Tensor, present: Tensor) -> Tensor:
        """What the top hidden layer's weights multiply: a row for each step that is present."""
        *lower, top = self.hidden
        self.eval()
        spliced = top.splice(self.activate(lower, inputs, present, None)[-1])[present]
        return spliced if lower else ((spliced - self.mean) * self.scale).to(inputs.dtype)

    def forward(
        self, inputs: Tensor, present: Tensor, rounding: QuantizeSettings | None = None
    ) -> tuple[Tensor, list[Tensor]]:
        """Map (rows, steps, width) to scores and hidden activations, in the type of `inputs`.

        Every hidden output is zero where `present`, of shape (rows, steps), is false.
        """
        sources = self.activate(self.hidden, inputs, present, rounding)
        return self.net_input(self.output, sources[-1], rounding), sources[1:]

    @torch.no_grad()
    def scores(self, features: Ints) -> Floats:
        """Of one utterance's (frames, bands), with nothing rounded."""
        steps = stack_frames(features, self.settings.stride)
        if not len(steps):
            return np.zeros((0, len(self.output.weight)), np.float32)
        inputs = torch.tensor(steps[None]).to(self.mean)
        nats, _ = self.eval().forward(inputs, torch.ones_like(inputs[:, :, 0], dtype=torch.bool))
        return nats[0].cpu().numpy()

    def raw_weight(self, layer: Affine) -> Tensor:
        """The weights for the layer's input as it comes: for the first, not standardised."""
        return layer.weight * self.scale if layer is self.layers[0] else layer.weight

    def raw_bias(self, layer: Affine, weight: Tensor) -> Tensor | None:
        """The bias that goes with `weight`: `raw_weight`, perhaps rounded."""
        if layer is not self.layers[0]:
            return layer.bias
        return (0 if layer.bias is None else layer.bias) - weight @ self.mean

    def activate(
        self,
        layers: list[Affine],
        inputs: Tensor,
        present: Tensor,
        rounding: QuantizeSettings | None,
    ) -> list[Tensor]:
        sources = [inputs]
        mask = None if present.is_cpu and present.all() else present.unsqueeze(2).to(inputs.dtype)
        for layer in layers:
            net = self.net_input(layer, sources[-1], rounding)
            clipped = self.settings.activation == "clip"
            active = functional.hardtanh(net, 0.0, 1.0) if clipped else torch.sigmoid(net)
            if rounding and rounding.activations != "float":
                active = _Round.apply(active, rounding.levels)  # type: ignore[no-untyped-call]
            sources.append(active if mask is None else active * mask)
        return sources

    def net_input(self, layer: Affine, inputs: Tensor, rounding: QuantizeSettings | None) -> Tensor:
        weight = self.raw_weight(layer)
        if rounding:
            weight = _round_weights(weight, self.scales_rows(layer, rounding))
        is_clipped = self.settings.activation == "clip" and layer is not self.layers[0]
        is_sparse = is_clipped and pays_to_skip_zeros(inputs)
        net: Tensor = layer(inputs, weight, self.raw_bias(layer, weight), is_sparse)
        return net

    def scales_rows(self, layer: Affine, rounding: QuantizeSettings) -> bool:
        # Scores are compared across senones with no multiply, so they share one scale.
        return rounding.scale == "row" and not layer.is_output


def _round_weights(weight: Tensor, per_row: bool) -> Tensor:
    """As `fixedpoint.quantize_weights`, with the gradient passed straight through."""
    with torch.no_grad():
        peaks = weight.abs().amax(dim=1, keepdim=True) if per_row else weight.abs().amax()
        scales = peaks.clamp(min=1e-30) / MAX_WEIGHT
        error = (weight / scales).add_(0.5).floor_().mul_(scales).sub_(weight)
    return weight + error


@cache
def _rounded_halves(levels: Levels, device: torch.device, dtype: torch.dtype) -> Tensor:
    """Indexing by half-steps rounds halves up, with no sum that bfloat16 would round."""
    return torch.tensor(levels.table().repeat(2)[1:] / levels.one).to(device, dtype)


class _Round(torch.autograd.Function):
    @staticmethod
    def forward(context: object, active: Tensor, levels: Levels) -> Tensor:
        table = _rounded_halves(levels, active.device, active.dtype)
        halves = (active * (2 * levels.one)).int().clamp_(0, len(table) - 1)
        return table.index_select(0, halves.flatten()).view_as(active)

    @staticmethod
    def backward(context: object, *gradients: Tensor) -> tuple[Tensor, None]:
        return gradients[0], None
