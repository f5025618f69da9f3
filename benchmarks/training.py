"""Training updates, on the GPU if there is one."""

import itertools
import json
import tempfile
from collections.abc import Callable
from typing import Any

import numpy as np
import torch

from benchmarks import peers
from benchmarks.harness import BERT_BASE, MINILM, Bench, Rows, seconds, speed
from qfsum_plugin.corpora.reading import read_rows
from qfsum_plugin.modules.allocator import reuse_freed_memory
from qfsum_plugin.modules.losses import Objective

DEVICE = "cuda" if torch.cuda.is_available() else "cpu"


def _trainer(bench: Bench, config: str, train: str, encoder: str, **settings: object) -> Any:
    from allennlp.commands.train import TrainModel
    from allennlp.common import Params

    import qfsum_plugin.components  # noqa: F401

    reuse_freed_memory()
    variables = {"QFSUM_TRAIN": train, "QFSUM_ENCODER": encoder}
    settings |= {"whole_document": False, "hold_out": False, "passes": 100}
    variables["QFSUM_SETTINGS"] = json.dumps(settings)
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

    repeats = 30 if DEVICE == "cuda" else 5
    seconds(update, repeats // 5)  # To warm up.
    return seconds(update, repeats)


def _compared(bench: Bench, encoder: str, size: int, runs: list[tuple[str, str]]) -> Rows:
    """An update on `size` articles by each config and precision, against BERTSUM's."""
    records = [record | {"query": "what happened here?"} for record in bench.articles[:size]]
    peer = peers.Bertsum(encoder).to(DEVICE).train()
    batch, optimizer = peer.encode(records), torch.optim.Adam(peer.parameters(), 1e-6)
    for config, precision in runs:
        trainer = _trainer(bench, config, bench.write(records, size), encoder)
        trainer.model.precision = precision
        ours = _our_seconds(trainer, _documents(trainer))
        theirs = _update_seconds(lambda: peer(batch).sum(), optimizer)
        work = f"`{config}` on {encoder}, {size} articles an update, precision `{precision}`"
        yield speed(work, size / ours, size / theirs, "documents/s")


def _documents(trainer: Any) -> list[Any]:
    store = trainer.data_loader.store
    return [store[index] for index in range(len(store))]


def _our_seconds(trainer: Any, documents: list[Any]) -> float:
    model = trainer.model.train()
    return _update_seconds(lambda: model(documents)["loss"], trainer.optimizer)


def updates(bench: Bench) -> Rows:
    runs = [("basic", "fp32"), ("paper/basic", "fp32"), ("basic", "auto")]
    yield from _compared(bench, MINILM, 6, runs)
    trainer = _trainer(bench, "basic", bench.write(bench.articles, 6), MINILM, query_source="query")
    documents = _documents(trainer)
    basic = _our_seconds(trainer, documents)
    for document in documents:
        document.teacher = np.full_like(document.salience, 0.1)
    trainer.model.objective = Objective(salience=0.7, distill=0.3)
    taught = _our_seconds(trainer, documents)
    ratio = f"{taught / basic:.2f}x the time"
    yield "A second-stage update, against Basic's", f"{taught:.3f} s", f"{basic:.3f} s", ratio


def gpu_updates(bench: Bench) -> Rows:
    """BERTSUM's batch is about 6 articles on each card, and its update 36 in all."""
    if DEVICE != "cuda":
        yield "Training on a GPU", "not measured: no CUDA device", "", ""
        return
    for encoder, size in itertools.product((BERT_BASE, MINILM), (6, 36)):
        yield from _compared(bench, encoder, size, [("basic", "auto"), ("paper/basic", "auto")])


def masking(bench: Bench) -> Rows:
    sample = bench.write(list(itertools.islice(read_rows(bench.lcsts), 300)), 300)
    trainer = _trainer(bench, "lcsts_pretrain", sample, "google-bert/bert-base-chinese")
    batches = iter(trainer.data_loader)
    batch = next(batches)
    drawing = seconds(lambda: next(batches), 5)
    update = _update_seconds(lambda: trainer.model.train()(**batch)["loss"], trainer.optimizer)
    work = "Reading and masking a batch, against its update"
    yield work, f"{1000 * drawing:.1f} ms", f"{1000 * update:,.0f} ms", f"{drawing / update:.1%}"
