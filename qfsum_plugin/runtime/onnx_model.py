"""Runs an exported folder on ONNX Runtime, with neither torch nor AllenNLP."""

import os
import zlib
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import onnxruntime

from qfsum_plugin.errors import QfsumError
from qfsum_plugin.extraction.documents import Preparer
from qfsum_plugin.extraction.manifest import from_mapping, read_manifest
from qfsum_plugin.extraction.pipeline import Pipeline
from qfsum_plugin.extraction.rating import Logits
from qfsum_plugin.extraction.selection import Selector
from qfsum_plugin.extraction.subwords import TOKENIZER, Subwords
from qfsum_plugin.extraction.windows import Layout, Windows

WINDOW_GRAPH = "windows.onnx"
SENTENCE_GRAPH = "sentences.onnx"
CHECKED_FILES = (WINDOW_GRAPH, SENTENCE_GRAPH, TOKENIZER)


class OnnxScorer:
    """Runs one window at a time on each thread.

    That needs no padding, and int8's scales then never depend on another document.
    """

    def __init__(self, window_graph: bytes, sentence_graph: bytes, threads: int | None) -> None:
        onnxruntime.disable_telemetry_events()
        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads = 1
        options.enable_mem_pattern = False  # It would keep a plan for each input shape.
        self._windows, self._sentences = (
            onnxruntime.InferenceSession(graph, options, ["CPUExecutionProvider"])
            for graph in (window_graph, sentence_graph)
        )
        self._takes_features = len(self._sentences.get_inputs()) == 3
        self._threads = threads or _usable_cores()

    def __call__(self, documents: Sequence[Windows]) -> list[Logits]:
        with ThreadPoolExecutor(self._threads) as pool:
            pending = [pool.map(self._read_window, document) for document in documents]
            return [
                self._score(document, *map(np.concatenate, zip(*outputs, strict=True)))
                for document, outputs in zip(documents, pending, strict=True)
            ]

    def _read_window(self, window: tuple[np.ndarray, np.ndarray]) -> list[np.ndarray]:
        """The marker vectors, and the token head's logits if there is one."""
        tokens, spans = (each.astype(np.int64) for each in window)
        return self._windows.run(None, {"tokens": tokens, "spans": spans})

    def _score(
        self, document: Windows, vectors: np.ndarray, tokens: np.ndarray | None = None
    ) -> Logits:
        count = len(document.spans)
        vectors = vectors.reshape(count, -1, vectors.shape[1])
        logits = []
        for units in np.split(np.arange(count), np.cumsum(document.sections())[:-1]):
            inputs = {"vectors": vectors[units].reshape(-1, vectors.shape[2]), "positions": units}
            if self._takes_features:
                inputs["features"] = document.features[units].astype(np.float32)
            logits.append(self._sentences.run(None, inputs)[0])
        return Logits(np.concatenate(logits), tokens)


def _usable_cores() -> int:
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


def load_export(folder: Path, threads: int | None = None) -> Pipeline:
    manifest = read_manifest(folder)
    try:
        content = {name: (folder / name).read_bytes() for name in CHECKED_FILES}
        for name, data in content.items():
            if zlib.crc32(data) != manifest["crc32"][name]:
                raise ValueError(f"{name} does not match its checksum")
        layout = from_mapping(Layout, manifest["layout"])
        return Pipeline(
            Preparer(Subwords.load(folder), layout, manifest["unit"], manifest["query_source"]),
            OnnxScorer(content[WINDOW_GRAPH], content[SENTENCE_GRAPH], threads),
            from_mapping(Selector, manifest["selection"]),
        )
    except Exception as error:  # ONNX Runtime's errors share no other base.
        raise QfsumError(f"the export {folder} is damaged: {error!r:.200}") from error
