"""Turns a trained archive into an int8 ONNX folder, and checks it against the original."""

import dataclasses
import itertools
import json
import zlib
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, nullcontext
from pathlib import Path
from typing import Any

import numpy as np

from qfsum_plugin.components.model import ExtractorModel
from qfsum_plugin.corpora.record import Request, Row
from qfsum_plugin.errors import QfsumError
from qfsum_plugin.extraction.manifest import write_manifest
from qfsum_plugin.extraction.pipeline import Pipeline
from qfsum_plugin.extraction.results import Failure, Summary
from qfsum_plugin.extraction.subwords import TOKENIZER
from qfsum_plugin.files import atomic
from qfsum_plugin.modules.branched import BranchedExtractor
from qfsum_plugin.modules.sentences import SwappedIn
from qfsum_plugin.runtime.graphs import write_graphs
from qfsum_plugin.runtime.opening import open_archive, open_model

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
    original = open_archive(archive, precision="fp32", use_cuda=False)
    model, prepare = original.model, original.prepare
    rows = list(itertools.islice(samples, _CHECKED_DOCUMENTS))
    for row in rows:
        row["query"] = row.get("query") or row.get("title")  # So that relevance is checked too.
    expected = list(original.stream(rows, Request()))
    if type(model) is not ExtractorModel:
        network_alone = Pipeline(prepare, original.score, original.select)
        if list(network_alone.stream(rows, Request())) != expected:
            raise QfsumError(
                f"{type(model).__name__} changes or adds to its network's output, and an export "
                "holds the network alone; use the archive itself"
            )
    is_swapped = isinstance(model.network.layers, SwappedIn)
    with atomic(folder) as partial, _naming_sentence_encoder() if is_swapped else nullcontext():
        partial.mkdir()
        places = write_graphs(model.network, partial)
        (partial / TOKENIZER).write_bytes(prepare.subwords.definition.encode())
        manifest: dict[str, Any] = {
            "layout": dataclasses.asdict(prepare.layout),
            "unit": prepare.unit,
            "query_source": prepare.query_source,
            "selection": dataclasses.asdict(original.select),
            "crc32": {
                each.name: zlib.crc32(each.read_bytes()) for each in sorted(partial.iterdir())
            },
            "subwords": prepare.subwords.describe(),
        }
        if isinstance(model.network, BranchedExtractor):
            manifest["exit_below"] = model.network.branches.exit_below
        if places:  # What further training needs.
            config = model.network.encoder.transformer.config.to_diff_dict()
            manifest |= {"encoder": json.loads(json.dumps(config)), "weights": places}
        write_manifest(partial, manifest)
        agreement = _compare(expected, open_model(partial).stream(rows, Request()))
        if not agreement.mean_difference <= MAX_MEAN_DIFFERENCE:
            raise QfsumError(
                f"int8 changes this model's scores by {agreement.mean_difference:.3f} on average, "
                f"over the limit of {MAX_MEAN_DIFFERENCE}; use the archive itself"
            )
    return agreement


@contextmanager
def _naming_sentence_encoder() -> Iterator[None]:
    """The exporter and ONNX Runtime have many kinds of error for code that they cannot follow."""
    try:
        yield
    except QfsumError, OSError, MemoryError:
        raise
    except Exception as error:
        cause = str(error).partition("\n")[0][:200]
        raise QfsumError(
            f"this model's 'sentence_encoder' cannot be exported ({cause}); use the archive itself"
        ) from error


def _compare(
    original: Iterable[Summary | Failure], exported: Iterable[Summary | Failure]
) -> Agreement:
    results = zip(original, exported, strict=True)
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
