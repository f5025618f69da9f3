"""The GPU's path through a training step: on a card, and as far as a CPU can follow it."""

import itertools

import pytest
import torch
from allennlp.models import load_archive
from conftest import FIXTURES
from torch import Tensor
from torch.nn.functional import scaled_dot_product_attention
from torch.overrides import TorchFunctionMode

from qfsum_plugin.modules import attention


@pytest.fixture(scope="module", params=["basic", "bundled"])
def step(request, train):
    """Gives a model in training, with every loss on and no dropout, and a batch for it."""
    settings = {"relevance_weight": 1, "token_weight": 0.1, "sentence_dropout": 0}
    run = train(request.param, generated_queries={"copies": 1}, min_updates=2, **settings)
    archive = load_archive(run / "model.tar.gz")
    instances = archive.dataset_reader.read(FIXTURES / "news.train.jsonl")
    return archive.model.train(), [instance["documents"].document for instance in instances]


class RefusingToWait(TorchFunctionMode):
    """On a GPU, each of these stops the host until the device has done all its queued work."""

    def __torch_function__(self, function, types, args=(), kwargs=None):
        reads = Tensor.item, Tensor.tolist, Tensor.numpy, Tensor.cpu, Tensor.__bool__
        copies = torch.tensor, Tensor.new_tensor
        counts = Tensor.nonzero, Tensor.masked_select, Tensor.repeat_interleave
        assert function not in (*reads, *copies, *counts)
        if function is Tensor.__getitem__:
            assert getattr(args[1], "dtype", None) != torch.bool
        return function(*args, **kwargs or {})


def varlen_as_documented(query, key, value, query_bounds, key_bounds, max_query, max_key):
    assert query_bounds.dtype == key_bounds.dtype == torch.int32
    with torch._C.DisableTorchFunction():
        own, read = (list(itertools.pairwise(b.tolist())) for b in (query_bounds, key_bounds))
    assert (max_query, max_key) == tuple(max(b - a for a, b in each) for each in (own, read))
    query, key, value = (each.transpose(0, 1) for each in (query, key, value))
    mixed = [
        scaled_dot_product_attention(query[:, a:b], key[:, c:d], value[:, c:d])
        for (a, b), (c, d) in zip(own, read, strict=True)
    ]
    return torch.cat(mixed, dim=1).transpose(0, 1)


@pytest.mark.parametrize("has_flash", [True, False])
def test_the_gpus_path_gives_the_same_loss_and_never_waits(step, monkeypatch, has_flash):
    model, documents = step
    model.cpu().precision = "fp32"
    expected = model(documents)["loss"].item()
    monkeypatch.setattr(Tensor, "is_cpu", False, raising=False)
    monkeypatch.setattr(attention, "_has_flash", lambda *_: has_flash)
    monkeypatch.setattr(attention, "varlen_attn", varlen_as_documented if has_flash else None)
    with RefusingToWait():
        loss = model(documents)["loss"]
    assert loss.item() == pytest.approx(expected, rel=1e-4)


@pytest.mark.gpu
@pytest.mark.parametrize("precision", ["bf16", "fp32"])
def test_on_a_card_it_does_too(step, precision):
    model, documents = step
    model.cpu().precision = "fp32"
    expected = model(documents)["loss"].item()
    model.cuda().precision = precision
    torch.cuda.set_sync_debug_mode("error")
    try:
        loss = model(documents)["loss"]
        loss.backward()
    finally:
        torch.cuda.set_sync_debug_mode("default")
    assert loss.item() == pytest.approx(expected, rel=0.02)
