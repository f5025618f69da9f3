"""The one place that opens a model: the bundled one, an export, an archive or a run's folder."""

import os
from collections.abc import Iterator
from pathlib import Path
from typing import TYPE_CHECKING

from qfsum_plugin.errors import QfsumError
from qfsum_plugin.extraction.manifest import BUNDLED, MANIFEST
from qfsum_plugin.extraction.pipeline import Pipeline
from qfsum_plugin.extras import require_training
from qfsum_plugin.runtime.onnx_model import WINDOW_GRAPH, load_export

if TYPE_CHECKING:
    from qfsum_plugin.components.model_pipeline import ModelPipeline


def model_path(model: str | os.PathLike[str] | None) -> Path:
    is_bundled = model is None or (model == "bundled" and not Path(model).exists())
    path = BUNDLED if is_bundled else Path(model or "")
    if not path.exists():
        raise QfsumError(f"there is no model at {model}")
    return path


def is_export(path: Path) -> bool:
    return (path / MANIFEST).exists() or (path / WINDOW_GRAPH).exists()


def open_model(path: Path, *, threads: int | None = None) -> Pipeline:
    """`threads` limits the cores that an export uses."""
    return load_export(path, threads) if is_export(path) else open_archive(path)


def open_archive(
    path: Path, *, precision: str | None = None, use_cuda: bool = True
) -> ModelPipeline:
    """Only this needs AllenNLP to be installed. `precision` replaces the model's own."""
    require_training()
    import torch
    from allennlp.common.checks import ConfigurationError
    from allennlp.models import load_archive

    from qfsum_plugin.components.model import ExtractorModel
    from qfsum_plugin.components.model_pipeline import ModelPipeline

    path = model_path(path / "model.tar.gz" if path.is_dir() else path)
    try:
        archive = load_archive(path, 0 if use_cuda and torch.cuda.is_available() else -1)
    except ConfigurationError as error:
        raise QfsumError(str(error)) from error
    model = archive.model.eval()
    if not isinstance(model, ExtractorModel):
        raise QfsumError(f"{path} is not a summarizer; train one with it as QFSUM_ENCODER")
    model.precision = precision or model.precision
    return ModelPipeline(model, archive.validation_dataset_reader)


def best_checkpoints(path: Path) -> list[Path]:
    return sorted(path.glob("best_checkpoints/*.th"))


def open_checkpoints(path: Path, precision: str) -> Iterator[tuple[Path, Pipeline]]:
    """A run's best checkpoints, or else the one model. Each is good until the next is taken."""
    pipeline = open_model(path) if is_export(path) else open_archive(path, precision=precision)
    if not best_checkpoints(path):
        yield path, pipeline
    for checkpoint in best_checkpoints(path):
        yield checkpoint, pipeline.with_weights(checkpoint)  # type: ignore[attr-defined]
