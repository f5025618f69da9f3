"""What only a CUDA device can show."""

import pytest
import torch
from allennlp.models import load_archive
from conftest import FIXTURES

pytestmark = pytest.mark.gpu


@pytest.mark.parametrize("config", ["basic", "paper/basic", "bundled"])
def test_a_training_step_never_waits_for_the_device(train, config):
    settings = {"generated_queries": {"copies": 1}, "relevance_weight": 1, "token_weight": 0.1}
    run = train(config, precision="auto", **settings)
    archive = load_archive(run / "model.tar.gz", cuda_device=0)
    instances = archive.dataset_reader.read(FIXTURES / "news.train.jsonl")
    documents = [instance["documents"].document for instance in instances]
    torch.cuda.set_sync_debug_mode("error")
    try:
        loss = archive.model.train()(documents)["loss"]
        loss.backward()
    finally:
        torch.cuda.set_sync_debug_mode("default")
    assert loss.isfinite()
