"""Attention and pooling over sequences that lie end to end."""

import math

import numpy as np
import pytest
import torch

from qfsum_plugin.modules.attention import attend, attend_padded
from qfsum_plugin.modules.pooling import pool
from qfsum_plugin.modules.sizes import Sizes

QUERIES, KEYS, HEADS = [1, 0, 40, 3], [6, 2, 50, 3], 2


def by_the_formula(query, key, value):
    mixed = []
    for q, k, v in zip(query.split(QUERIES), key.split(KEYS), value.split(KEYS), strict=True):
        heads = zip(*(each.double().chunk(HEADS, dim=1) for each in (q, k, v)), strict=True)
        mixed.append(
            torch.hstack([(a @ b.T / b.shape[1] ** 0.5).softmax(1) @ c for a, b, c in heads])
        )
    return torch.cat(mixed)


@pytest.mark.parametrize("head_width", [32, 13])
@pytest.mark.parametrize(
    ("function", "device", "dtype", "tolerance"),
    [
        (attend_padded, "cpu", torch.float32, 1e-5),
        pytest.param(attend, "cuda", torch.float32, 1e-4, marks=pytest.mark.gpu),
        pytest.param(attend, "cuda", torch.bfloat16, 0.06, marks=pytest.mark.gpu),
    ],
)
def test_attention_and_its_gradients(function, device, dtype, tolerance, head_width):
    torch.manual_seed(0)
    inputs = [
        torch.randn(sum(sizes), HEADS * head_width).to(device, dtype).requires_grad_()
        for sizes in (QUERIES, KEYS, KEYS)
    ]
    sizes = Sizes(QUERIES, inputs[0].device), Sizes(KEYS, inputs[0].device)
    found, expected = function(*inputs, *sizes, HEADS, 0.0).double(), by_the_formula(*inputs)
    weights = torch.randn_like(found)
    found, expected = ((x, *torch.autograd.grad(x, inputs, weights)) for x in (found, expected))
    torch.testing.assert_close(found, expected, atol=tolerance, rtol=0)


def test_pooling_against_worked_numbers():
    hidden = torch.tensor([[9.0], [1], [3], [9], [5], [9]])
    spans = torch.tensor([[1, 3], [3, 3], [4, 5]])
    assert pool(hidden, spans).flatten().tolist() == [2, 0, 5]
    # Far from zero, where a softmax with no shift would overflow or vanish.
    attention = torch.tensor([900, 200, 200 + math.log(3), 0, -300, 0])
    assert pool(hidden, spans, attention).flatten().tolist() == pytest.approx([2.5, 0, 5], abs=1e-4)


@pytest.mark.parametrize("seed", range(20))
def test_pooling_any_spans(seed):
    rng = np.random.default_rng(seed)
    spans = np.sort(rng.integers(0, 21, 2 * rng.integers(1, 8))).reshape(-1, 2)
    hidden, attention = torch.tensor(rng.normal(size=(2, 20, 3)), dtype=torch.float32)
    attention = attention[:, 0]
    expected = [attention[start:end].softmax(0) @ hidden[start:end] for start, end in spans]
    torch.testing.assert_close(pool(hidden, torch.tensor(spans), attention), torch.stack(expected))
