"""Opens a trained archive through AllenNLP, which need not be installed for anything else."""

from pathlib import Path
from typing import Any

from qfsum_plugin.errors import QfsumError
from qfsum_plugin.extraction.pipeline import Pipeline
from qfsum_plugin.extras import require_training


def open_archive(path: Path, use_cuda: bool = True) -> tuple[Any, Pipeline]:
    """The model in an archive or a run's folder, and its path from text to summary."""
    require_training()
    import torch
    from allennlp.common.checks import ConfigurationError
    from allennlp.models import load_archive

    from qfsum_plugin.components.model import ExtractorModel

    if path.is_dir():
        path = path / "model.tar.gz"
    if not path.exists():
        raise QfsumError(f"there is no model at {path}")
    try:
        archive = load_archive(path, 0 if use_cuda and torch.cuda.is_available() else -1)
    except ConfigurationError as error:
        raise QfsumError(str(error)) from error
    model = archive.model.eval()
    if not isinstance(model, ExtractorModel):
        raise QfsumError(f"{path} is not a summarizer; train one with it as QFSUM_ENCODER")
    return model, Pipeline(archive.validation_dataset_reader.prepare, model.score, model.selector)
