import numpy as np
import pytest
import torch
from helpers.kernel_check import random_chunks
from msgspec.structs import replace

from senone.network import NetworkStream, pack, stack_frames
from senone.training.nnet.network import Affine, FloatNetwork
from senone.training.nnet.quantize import quantize
from senone.training.recipe import QuantizeSettings, load_recipe
from senone.training.run import Run

SCHEMES = [*(("pow2", k) for k in range(1, 9)), ("linear", 4), ("float", 4)]
FEATURES = np.random.default_rng(0).integers(0, 64, (400, 6)).astype(np.uint8)


def random_twin(recipe):
    """Batch normalisation gets gains of both signs."""
    settings = replace(load_recipe(recipe).sized(1).network, width=20)
    inputs = torch.tensor(stack_frames(FEATURES, settings.stride)[None]).float()
    present = torch.ones(inputs.shape[:2], dtype=torch.bool)
    with Run(0).seeded(), torch.no_grad():
        twin = FloatNetwork(settings, inputs[0].mean(0), inputs[0].std(0), 9)
        for _ in range(3):
            twin.grow(inputs, present)
        for vector in (parameter for parameter in twin.parameters() if parameter.ndim == 1):
            vector.normal_(0, 0.5)
        for _ in range(100):
            twin.train()(inputs, present)
    return twin.eval().double(), inputs.double(), present


@pytest.mark.parametrize("recipe", ["default", "classic"])
@pytest.mark.parametrize("scale", ["row", "layer"])
@pytest.mark.parametrize(("scheme", "k"), SCHEMES)
def test_the_integer_network_computes_what_training_did(recipe, scale, scheme, k):
    twin, inputs, present = random_twin(recipe)
    settings = QuantizeSettings(scheme, k, scale)
    network = quantize(twin, settings)
    stream = NetworkStream(pack(network))
    chunks = random_chunks(FEATURES, np.random.default_rng(k), 40)
    scores = np.concatenate([*map(stream.push, chunks), stream.finish()])
    expected = twin(inputs, present, settings)[0][0].detach().numpy() / network.nats_per_score
    # Storing scales in float32 may tip a rare activation over a threshold.
    assert (np.abs(scores - expected).max(axis=1) <= 1.01).mean() > 0.97


@pytest.mark.parametrize(("scheme", "k"), [("pow2", 3), ("pow2", 5), ("pow2", 7), ("linear", 8)])
def test_the_published_steps(scheme, k):
    twin, *_ = random_twin("classic")
    network = quantize(twin, QuantizeSettings(scheme, k, "layer"))
    scores = NetworkStream(pack(network)).whole(FEATURES) * network.nats_per_score
    windows = np.lib.stride_tricks.sliding_window_view(np.pad(FEATURES, ((5, 5), (0, 0))), (11, 6))
    x, one = windows.reshape(400, -1) - twin.mean.numpy(), 1
    levels = np.array([0, *(2 ** np.arange(k + 1))])[::-1]  # Largest first, so that ties go up.
    for layer in twin.layers:
        w = twin.raw_weight(layer).detach().numpy()
        a = x @ np.floor(127 * w / abs(w).max() + 0.5).T
        net = a * abs(w).max() / (127 * one) + layer.bias.detach().numpy()
        x, one = np.floor(2**k / (1 + np.exp(-net)) + 0.5), 2**k
        x = (
            levels[abs(x[..., None] - levels).argmin(-1)]
            if scheme == "pow2"
            else np.minimum(x, 255)
        )
    assert (abs(scores - net).max(axis=1) <= network.nats_per_score).mean() > 0.97


def test_gradients_pass_straight_through_the_rounding():
    twin, inputs, present = random_twin("classic")
    gradients = [
        torch.autograd.grad(
            twin(inputs, present, rounding)[0].square().sum(), twin.hidden[0].weight
        )
        for rounding in (None, QuantizeSettings(k=5))
    ]
    assert torch.cosine_similarity(*(gradient.flatten() for (gradient,) in gradients), dim=0) > 0.9


@pytest.mark.parametrize(("context", "steps"), [(1, 9), (3, 2)])
def test_splicing_and_convolving_agree(monkeypatch, context, steps):
    torch.manual_seed(0)
    layer, inputs = Affine(5, context, 4, normalize=False), torch.randn(3, steps, 5)
    results = []
    for splices in (False, True):
        monkeypatch.setattr("senone.training.nnet.network._CONVOLVES_SLOWLY", splices)
        net = layer(inputs.requires_grad_(), layer.weight, layer.bias)
        results.append((net, *torch.autograd.grad(net.square().sum(), (inputs, layer.weight))))
    torch.testing.assert_close(*results)
