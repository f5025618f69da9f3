"""Turns a trained archive into an int8 ONNX folder, and checks it against the original."""

import copy
import dataclasses
import itertools
import logging
import re
import warnings
import zlib
from collections.abc import Callable, Iterable
from pathlib import Path
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn

from qfsum_plugin.corpora.record import Request, Row
from qfsum_plugin.errors import QfsumError
from qfsum_plugin.extraction.lexical import NUM_FEATURES
from qfsum_plugin.extraction.manifest import write_manifest
from qfsum_plugin.extraction.pipeline import Pipeline
from qfsum_plugin.extraction.selection import Summary
from qfsum_plugin.extraction.subwords import TOKENIZER
from qfsum_plugin.files import atomic
from qfsum_plugin.modules.network import Extractor
from qfsum_plugin.runtime.archive import open_archive
from qfsum_plugin.runtime.onnx_model import (
    CHECKED_FILES,
    SENTENCE_GRAPH,
    WINDOW_GRAPH,
    load_export,
)

MAX_MEAN_DIFFERENCE = 0.03
_CHECKED_DOCUMENTS = 40


@dataclasses.dataclass(frozen=True)
class Agreement:
    """How far an export's salience and relevance are from the archive's."""

    documents: int
    mean_difference: float
    max_difference: float
    same_choices: float


def export(archive: Path, folder: Path, samples: Iterable[Row]) -> Agreement:
    """`folder` appears only if it is whole and agrees with `archive` on `samples`."""
    if folder.exists() and (folder.is_file() or any(folder.iterdir())):
        raise QfsumError(f"{folder} already exists; remove it or name another folder")
    model, original = open_archive(archive, use_cuda=False)
    model.precision = "fp32"
    prepare = original.prepare
    with atomic(folder) as partial:
        partial.mkdir()
        _write_graphs(copy.deepcopy(model.network), partial)
        (partial / TOKENIZER).write_bytes(prepare.subwords.definition.encode())
        manifest = {
            "layout": dataclasses.asdict(prepare.layout),
            "unit": prepare.unit,
            "query_source": prepare.query_source,
            "selection": dataclasses.asdict(original.select),
            "crc32": {name: zlib.crc32((partial / name).read_bytes()) for name in CHECKED_FILES},
            "subwords": prepare.subwords.describe(),
        }
        write_manifest(partial, manifest)
        agreement = _compare(original, load_export(partial), samples)
        if not agreement.mean_difference <= MAX_MEAN_DIFFERENCE:
            raise QfsumError(
                f"int8 changes this model's scores by {agreement.mean_difference:.3f} on average, "
                f"over the limit of {MAX_MEAN_DIFFERENCE}; use the archive itself"
            )
    return agreement


class _Int8Embedding(nn.Module):
    """One scale for each row: ONNX Runtime's quantizer would use one for the whole table."""

    def __init__(self, table: Tensor) -> None:
        super().__init__()
        self.scales = nn.Buffer(table.abs().amax(1, keepdim=True).clamp(min=1e-8) / 127)
        self.codes = nn.Buffer((table / self.scales).round().to(torch.int8))

    def forward(self, token_ids: Tensor) -> Tensor:
        return self.codes[token_ids].float() * self.scales[token_ids]


class _Method(nn.Module):
    def __init__(self, network: Extractor, method: Callable[..., object]) -> None:
        super().__init__()
        self.network, self.method = network, method

    def forward(self, *inputs: Tensor) -> object:
        return self.method(*inputs)


def _write_graphs(network: Extractor, folder: Path) -> None:
    transformer = network.encoder.transformer
    transformer.set_input_embeddings(_Int8Embedding(transformer.get_input_embeddings().weight.data))
    tokens, spans = torch.zeros(3, 16, dtype=torch.long), torch.tensor([[0, 4], [5, 9], [10, 15]])
    window_inputs = {"tokens": (tokens, 1), "spans": (spans, 0)}

    def read_window(tokens: Tensor, spans: Tensor) -> tuple[Tensor, ...]:
        token_logits: list[Tensor] = []
        vectors = network.read_markers(tokens, spans, token_logits=token_logits)
        return vectors, *token_logits

    _write_graph(_Method(network, read_window), window_inputs, folder / WINDOW_GRAPH)
    sentence_inputs = {
        "vectors": (torch.zeros(3 * network.markers, network.encoder.width), 0),
        "positions": (torch.arange(3), 0),
        "features": (torch.zeros(3, NUM_FEATURES), 0),
    }
    _write_graph(_Method(network, network.score_markers), sentence_inputs, folder / SENTENCE_GRAPH)


def _write_graph(module: nn.Module, inputs: dict[str, tuple[Tensor, int]], path: Path) -> None:
    """`inputs` gives an example of each input, and the axis whose size varies."""
    import onnx
    from onnxruntime.quantization import QuantType, quantize_dynamic

    with warnings.catch_warnings(action="ignore"), torch.no_grad():
        torch.onnx.export(
            module.eval(),
            tuple(example for example, _ in inputs.values()),
            str(path),
            input_names=list(inputs),
            dynamic_axes={name: {axis: f"{name}_size"} for name, (_, axis) in inputs.items()},
            opset_version=20,
            dynamo=False,
        )
    graph: Any = onnx.load(path)
    # The heads and the feature layers are small, and their errors go straight into the scores.
    exact = [
        n.name for n in graph.graph.node if re.search("/heads/|/token_head/|/evidence", n.name)
    ]
    logging.disable(logging.WARNING)  # The quantizer advises a step that suits other models.
    try:
        quantize_dynamic(
            graph,
            path,
            op_types_to_quantize=["MatMul"],
            per_channel=True,
            reduce_range=True,  # 7-bit weights cannot saturate on processors without VNNI.
            weight_type=QuantType.QInt8,
            nodes_to_exclude=exact + [f"{name}_MatMul" for name in exact],
        )
    finally:
        logging.disable(logging.NOTSET)


def _compare(original: Pipeline, exported: Pipeline, samples: Iterable[Row]) -> Agreement:
    rows = list(itertools.islice(samples, _CHECKED_DOCUMENTS))
    for row in rows:
        row["query"] = row.get("query") or row.get("title")  # So that relevance is checked too.
    results = zip(original.stream(rows, Request()), exported.stream(rows, Request()), strict=True)
    pairs = [(a, b) for a, b in results if isinstance(a, Summary) and isinstance(b, Summary)]
    if not pairs:
        raise QfsumError("the model reads none of the sample documents; give some with --data")
    differences = [
        abs(getattr(before, head) - getattr(after, head))
        for a, b in pairs
        for before, after in zip(a.sentences, b.sentences, strict=True)
        for head in ("salience", "relevance")
        if getattr(before, head) is not None
    ]
    same = [b.sentences[chosen.index].selected for a, b in pairs for chosen in a.selected]
    return Agreement(
        len(pairs), float(np.mean(differences)), max(differences), sum(same) / len(same)
    )
