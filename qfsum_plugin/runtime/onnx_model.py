"""Runs an exported folder on ONNX Runtime, with neither torch nor AllenNLP."""

import functools
import os
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from qfsum_plugin.errors import QfsumError
from qfsum_plugin.extraction.documents import Preparer
from qfsum_plugin.extraction.manifest import read_checked_files, read_manifest
from qfsum_plugin.extraction.pipeline import Pipeline
from qfsum_plugin.extraction.rating import Logits
from qfsum_plugin.extraction.selection import Selector
from qfsum_plugin.extraction.subwords import Subwords
from qfsum_plugin.extraction.windows import Layout, Window, Windows
from qfsum_plugin.runtime.cores import usable_cores

WINDOW_GRAPH = "windows.onnx"
SENTENCE_GRAPH = "sentences.onnx"
SCREEN_GRAPH = "screen.onnx"
RELEVANCE_GRAPH = "relevance.onnx"


@functools.cache
def import_onnxruntime() -> Any:
    # Its import would otherwise store a device id under the home folder, and queue events to send.
    os.environ["ORT_DISABLE_TELEMETRY"] = "1"
    import onnxruntime

    onnxruntime.disable_telemetry_events()
    return onnxruntime


class Graph:
    """A session that takes, of the inputs that it is offered, those that it needs."""

    def __init__(self, content: bytes) -> None:
        onnxruntime = import_onnxruntime()
        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads = 1
        options.enable_mem_pattern = False  # It would keep a plan for each input shape.
        self._session = onnxruntime.InferenceSession(content, options, ["CPUExecutionProvider"])
        self._inputs = [each.name for each in self._session.get_inputs()]

    def __call__(self, inputs: dict[str, np.ndarray]) -> list[np.ndarray]:
        return self._session.run(None, {name: inputs[name] for name in self._inputs})


class _Reading(NamedTuple):
    """What one window gives."""

    vectors: np.ndarray
    token_logits: np.ndarray | None
    relevance: np.ndarray | None = None


class OnnxScorer:
    """Runs one window at a time on each thread.

    That needs no padding, and int8's scales then never depend on another document.
    """

    def __init__(self, graphs: dict[str, bytes], exit_below: float, threads: int | None) -> None:
        self._windows = Graph(graphs.pop(WINDOW_GRAPH))
        self._sentences = Graph(graphs.pop(SENTENCE_GRAPH))
        self._is_branched = RELEVANCE_GRAPH in graphs
        self._unloaded = graphs
        self._exit_logit = np.log(exit_below / (1 - exit_below)) if exit_below else -np.inf
        self._threads = threads or usable_cores()

    @functools.cached_property
    def _relevance_branch(self) -> tuple[Graph, Graph]:
        """Half of the model, which a summary with no query never loads."""
        return Graph(self._unloaded[SCREEN_GRAPH]), Graph(self._unloaded[RELEVANCE_GRAPH])

    def __call__(self, documents: Sequence[Windows]) -> list[Logits]:
        with ThreadPoolExecutor(self._threads) as pool:
            pending = []
            for document in documents:
                is_deep = self._is_branched and document.has_query
                read = functools.partial(self._read, self._relevance_branch if is_deep else None)
                pending.append(pool.map(read, document))
            return list(map(self._score, documents, map(list, pending), strict=True))

    def _read(self, branch: tuple[Graph, Graph] | None, window: Window) -> _Reading:
        inputs: dict[str, np.ndarray] = {
            "tokens": window.tokens.astype(np.int64),
            "spans": window.spans.astype(np.int64),
            "features": window.features.astype(np.float32),
        }
        vectors, *rest = self._windows(inputs)
        if self._is_branched:
            inputs["hidden"] = rest.pop()
        relevance = None
        if branch:
            screen, finish = branch
            inputs["hidden"], relevance = screen(inputs)
            if relevance.max() >= self._exit_logit:
                (relevance,) = finish(inputs)
        return _Reading(vectors, rest[0] if rest else None, relevance)

    def _score(self, document: Windows, readings: list[_Reading]) -> Logits:
        vectors, token_logits, relevance = (
            None if parts[0] is None else np.concatenate(parts)
            for parts in zip(*readings, strict=True)
        )
        assert vectors is not None
        count, width = len(document.spans), vectors.shape[1]
        by_unit = vectors.reshape(count, -1, width)
        sections = []
        for units in np.split(np.arange(count), np.cumsum(document.sections())[:-1]):
            features = document.features[units].astype(np.float32)
            inputs = {"vectors": by_unit[units].reshape(-1, width), "features": features}
            sections.append(self._sentences(inputs | {"positions": units})[0])
        logits = np.concatenate(sections)
        if self._is_branched:
            logits = np.stack([logits, 0 * logits if relevance is None else relevance], axis=1)
        return Logits(logits, token_logits)


def load_export(folder: Path, threads: int | None = None) -> Pipeline:
    manifest = read_manifest(folder)
    graphs = read_checked_files(folder, manifest)
    try:  # Version 1's manifest has no checksum, so anything in it may be wrong.
        layout = Layout.from_params(manifest["layout"])
        select = Selector.from_params(manifest["selection"])
        unit, query_source, _ = manifest["unit"], manifest["query_source"], manifest["crc32"]
    except KeyError as error:
        raise QfsumError(f"the export {folder} is damaged: it states no {error}") from error
    prepare = Preparer(Subwords.load(folder), layout, unit, query_source)
    return Pipeline(prepare, OnnxScorer(graphs, manifest.get("exit_below", 0), threads), select)
