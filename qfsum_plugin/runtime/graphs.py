"""Writes a network as int8 ONNX graphs, each of which reads one window or one document."""

import copy
import logging
import re
import warnings
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

import onnx
import torch
from torch import Tensor, nn

from qfsum_plugin.extraction.lexical import NUM_FEATURES
from qfsum_plugin.modules.branched import BranchedExtractor
from qfsum_plugin.modules.network import Extractor
from qfsum_plugin.runtime import onnx_model

# A parameter's graph, its name there, whether it is transposed, and its own shape.
Places = dict[str, tuple[str, str, bool, list[int]]]
# The heads and the feature layers are small, and their errors go straight into the scores.
_KEPT_EXACT = re.compile(r"/(heads|token_head|evidence|screen_head|unit_head|passage_head)\b")


class _Int8Embedding(nn.Module):
    """One scale for each row: ONNX Runtime's quantizer would use one for the whole table."""

    def __init__(self, table: Tensor) -> None:
        super().__init__()
        self.scales = nn.Buffer(table.abs().amax(1, keepdim=True).clamp(min=1e-8) / 127)
        self.codes = nn.Buffer((table / self.scales).round().to(torch.int8))

    def forward(self, token_ids: Tensor) -> Tensor:
        return self.codes[token_ids].float() * self.scales[token_ids]


class _Method(nn.Module):
    def __init__(self, network: Extractor, method: Callable[..., Any]) -> None:
        super().__init__()
        self.network, self.method = network, method

    def forward(self, *inputs: Tensor) -> tuple[Tensor, ...]:
        outputs = self.method(*inputs)
        outputs = outputs if isinstance(outputs, tuple) else (outputs,)
        return tuple(each for each in outputs if each is not None)


def write_graphs(network: Extractor, folder: Path) -> Places | None:
    """Gives where each parameter went, if they can all be found again for further training."""
    network = copy.deepcopy(network).eval()
    transformer = network.encoder.transformer
    transformer.set_input_embeddings(_Int8Embedding(transformer.get_input_embeddings().weight.data))
    width = network.encoder.width
    # An example of each input, and the axis whose size varies.
    examples = {
        "tokens": (torch.zeros(3, 16, dtype=torch.long), 1),
        "spans": (torch.tensor([[0, 4], [5, 9], [10, 15]]), 0),
        "hidden": (torch.zeros(16, width), 0),
        "vectors": (torch.zeros(3 * network.markers, width), 0),
        "positions": (torch.arange(3), 0),
        "features": (torch.zeros(3, NUM_FEATURES), 0),
    }
    found = {}
    for name, method, inputs in _plan(network):
        graph = _trace(_Method(network, method), {i: examples[i] for i in inputs}, folder / name)
        for tensor in graph.graph.initializer:
            found[onnx.numpy_helper.to_array(tensor).tobytes()] = name, tensor.name
        _quantize(graph, folder / name)
    places: Places = {}
    for key, value in network.state_dict().items():
        # The exporter transposes and renames most weights, so they are known by their bytes.
        if value.ndim == 2 and min(value.shape) > 1 and value.numpy().T.tobytes() in found:
            places[key] = *found[value.numpy().T.tobytes()], True, list(value.shape)
        elif value.numpy().tobytes() in found:
            places[key] = *found[value.numpy().tobytes()], False, list(value.shape)
        else:
            return None
    return places


def _plan(network: Extractor) -> Iterator[tuple[str, Callable[..., Any], tuple[str, ...]]]:
    """Each graph's file, what it computes, and its inputs."""
    sentence_inputs = "vectors", "positions", "features"
    if not isinstance(network, BranchedExtractor):
        yield onnx_model.WINDOW_GRAPH, network.read_markers, ("tokens", "spans")
        yield onnx_model.SENTENCE_GRAPH, _first(network.score_markers), sentence_inputs
        return

    def read_window(tokens: Tensor, spans: Tensor) -> tuple[Tensor | None, ...]:
        hidden = network.read_trunk(tokens)
        return *network.read_salience(hidden, spans), hidden

    yield onnx_model.WINDOW_GRAPH, read_window, ("tokens", "spans")
    yield onnx_model.SENTENCE_GRAPH, _first(network.score_salience), sentence_inputs
    yield onnx_model.SCREEN_GRAPH, network.screen, ("hidden", "tokens", "spans", "features")
    relevance = _first(network.read_relevance)
    yield onnx_model.RELEVANCE_GRAPH, relevance, ("hidden", "spans", "features")


def _first(method: Callable[..., tuple[Tensor, ...]]) -> Callable[..., Tensor]:
    return lambda *inputs: method(*inputs)[0]


def _trace(module: nn.Module, inputs: dict[str, tuple[Tensor, int]], path: Path) -> Any:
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
    onnx_model.import_onnxruntime()
    from onnxruntime.quantization.onnx_model import ONNXModel

    graph = ONNXModel(onnx.load(path))
    # The quantizer's own first step. Taken here, it renames weights before we note their names.
    graph.replace_gemm_with_matmul()
    return graph.model


def _quantize(graph: Any, path: Path) -> None:
    from onnxruntime.quantization import QuantType, quantize_dynamic

    exact = [node.name for node in graph.graph.node if _KEPT_EXACT.search(node.name)]
    logging.disable(logging.WARNING)  # The quantizer advises a step that suits other models.
    try:
        quantize_dynamic(
            graph,
            path,
            op_types_to_quantize=["MatMul"],
            per_channel=True,
            reduce_range=True,  # 7-bit weights cannot saturate on processors without VNNI.
            weight_type=QuantType.QInt8,
            nodes_to_exclude=exact,
        )
    finally:
        logging.disable(logging.NOTSET)
