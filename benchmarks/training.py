"""Training updates, on the GPU if there is one."""

import functools
import itertools
import tempfile
from collections.abc import Callable
from typing import Any

import numpy as np
import torch

from benchmarks import peers
from benchmarks.harness import MINILM, Bench, Rows, seconds, speed
from qfsum_plugin.corpora.reading import read_rows
from qfsum_plugin.modules.allocator import reuse_freed_memory
from qfsum_plugin.modules.losses import Objective

DEVICE = "cuda" if torch.cuda.is_available() else "cpu"


def _trainer(bench: Bench, config: str, train: str, encoder: str) -> Any:
    from allennlp.commands.train import TrainModel
    from allennlp.common import Params

    import qfsum_plugin.components  # noqa: F401

    reuse_freed_memory()
    variables = {"QFSUM_TRAIN": train, "QFSUM_ENCODER": encoder}
    variables["QFSUM_SETTINGS"] = '{"whole_document": false, "passes": 100}'
    params = Params.from_file(f"training_configs/{config}.jsonnet", ext_vars=variables)
    folder = tempfile.mkdtemp(dir=bench.scratch)
    params.to_file(f"{folder}/config.json")
    for key in ("random_seed", "numpy_seed", "pytorch_seed"):
        params.pop(key)
    return TrainModel.from_params(params, serialization_dir=folder, local_rank=0).trainer


def _update_seconds(loss: Callable[[], torch.Tensor], optimizer: torch.optim.Optimizer) -> float:
    def update() -> None:
        optimizer.zero_grad()
        value = loss()
        value.backward()
        optimizer.step()
        value.item()  # Waits for a GPU.

    update()
    return seconds(update, 5)


def updates(bench: Bench) -> Rows:
    records = [record | {"query": "what happened here?"} for record in bench.articles[:6]]
    trainer = _trainer(bench, "basic", bench.write(records, 6), MINILM)
    model, documents = trainer.model.train(), [trainer.data_loader.store[i] for i in range(6)]
    peer = peers.Bertsum(MINILM).to(DEVICE).train()
    theirs = _update_seconds(
        lambda: sum(scores.sum() for scores in peer(records)),
        torch.optim.Adam(peer.parameters(), 1e-6),
    )
    ours = functools.partial(_update_seconds, lambda: model(documents)["loss"], trainer.optimizer)
    for precision in ("fp32", "auto"):
        model.precision = precision
        basic = ours()
        work = f"A MiniLM update on the {DEVICE}, precision `{precision}`"
        yield speed(work, 6 / basic, 6 / theirs, "documents/s")
    for document in documents:
        document.teacher = np.full_like(document.salience, 0.1)
    model.objective = Objective(salience=0.7, distill=0.3)
    taught = ours()
    ratio = f"{taught / basic:.2f}x the time"
    yield "A second-stage update, against Basic's", f"{taught:.3f} s", f"{basic:.3f} s", ratio


def masking(bench: Bench) -> Rows:
    sample = bench.write(list(itertools.islice(read_rows(bench.lcsts), 300)), 300)
    trainer = _trainer(bench, "lcsts_pretrain", sample, "google-bert/bert-base-chinese")
    batches = iter(trainer.data_loader)
    batch = next(batches)
    drawing = seconds(lambda: next(batches), 5)
    update = _update_seconds(lambda: trainer.model.train()(**batch)["loss"], trainer.optimizer)
    work = "Reading and masking a batch, against its update"
    yield work, f"{1000 * drawing:.1f} ms", f"{1000 * update:,.0f} ms", f"{drawing / update:.1%}"
