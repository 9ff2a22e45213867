import numpy as np
import pytest
import torch

from senone.training.nnet.sparse import pays_to_skip_zeros, sparse_product


def by_definition(inputs, weight, context):
    offsets = range(-context, context + 1)
    steps, taps = inputs.shape[1], weight.view(len(weight), len(offsets), -1)
    return torch.stack(
        [
            sum(
                inputs[:, step + offset] @ taps[:, tap].T
                for tap, offset in enumerate(offsets)
                if 0 <= step + offset < steps
            )
            for step in range(steps)
        ],
        dim=1,
    )


@pytest.mark.parametrize("context", [0, 1, 4])
@pytest.mark.parametrize("seed", range(4))
def test_product_and_gradients_equal_the_definition(context, seed, monkeypatch):
    monkeypatch.setattr(torch, "get_num_threads", lambda: 1 + seed)
    generator = torch.Generator().manual_seed(seed)
    rows, steps, width, units = np.random.default_rng(seed).integers(1, (6, 40, 300, 200)).tolist()
    net = torch.randn(rows, steps, width, generator=generator, requires_grad=True)
    weight = torch.randn(units, width * (2 * context + 1), generator=generator, requires_grad=True)
    slopes = torch.randn(rows, steps, units, generator=generator)
    results = []
    for multiply in (sparse_product, by_definition):
        product = multiply(torch.relu(net - 0.8), weight, context)
        results.append((product, *torch.autograd.grad(product, (net, weight), slopes)))
    torch.testing.assert_close(*results, atol=1e-3, rtol=1e-4)


def test_only_batches_of_mostly_zeros_in_float32_take_this_way():
    net = torch.randn(2, 96, 64, generator=torch.Generator().manual_seed(0), requires_grad=True)
    assert pays_to_skip_zeros(torch.relu(net - 0.8))
    assert not pays_to_skip_zeros(torch.relu(net + 0.8))
    assert not pays_to_skip_zeros(torch.relu(net - 0.8).bfloat16())
