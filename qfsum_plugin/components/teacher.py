"""Stage 1's relevance scores, computed once for each example."""

import hashlib
import json
from pathlib import Path

import numpy as np
import torch
from allennlp.common import Tqdm

from qfsum_plugin.components.loader import TokenBudgetLoader, rank_and_world_size
from qfsum_plugin.components.model import ExtractorModel
from qfsum_plugin.errors import QfsumError
from qfsum_plugin.files import atomic, cache_folder
from qfsum_plugin.modules.stored import archive_member, archived_weights


def load_teacher(archive: Path, run_config: Path) -> dict[str, torch.Tensor]:
    """The weights in `archive`, if it can teach the model of `run_config`."""
    with archive_member(archive, "config.json") as file:
        theirs = json.load(file)["model"]
    ours = json.loads(run_config.read_bytes())["model"]
    for key in ("encoder", "layout", "architecture"):
        if theirs.get(key) != ours.get(key):
            raise QfsumError(
                f"the teacher {archive} must have this run's '{key}', "
                f"{ours.get(key)}, but it has {theirs.get(key)}"
            )
    weights = archived_weights(archive)
    if not weights["trained_heads"][1]:
        raise QfsumError(f"{archive} has no trained relevance head; name a run's stage1.tar.gz")
    return weights


def teacher_scores(
    model: ExtractorModel, weights: dict[str, torch.Tensor], loader: TokenBudgetLoader
) -> list[np.ndarray]:
    """Each example's scores; none for an empty query. Cached, so that a sweep shares them."""
    digest = hashlib.sha256(f"{loader.store.path.name} {model.precision}".encode())
    for tensor in weights.values():
        digest.update(tensor.contiguous().numpy().data)
    path = cache_folder() / f"{digest.hexdigest()[:32]}.npz"
    # Ranks on other machines have other caches, and all must take the same branch.
    if all(_gather(path.exists())):
        with np.load(path) as cached:
            return np.split(cached["scores"], cached["ends"][:-1])
    scores = _score(model, weights, loader)
    with atomic(path) as partial:
        np.savez(partial, scores=np.concatenate(scores), ends=np.cumsum(list(map(len, scores))))
    return scores


def _score(
    model: ExtractorModel, weights: dict[str, torch.Tensor], loader: TokenBudgetLoader
) -> list[np.ndarray]:
    # The teacher never joins the module tree, so it gets no dropout and no gradient.
    teacher = model.untrained_network()
    teacher.load_state_dict(
        {k.removeprefix("network."): v for k, v in weights.items() if k.startswith("network.")}
    )
    teacher.to(model.trained_heads.device).eval()
    rank, world_size = rank_and_world_size()
    found = {}
    batches = list(loader.batches(range(len(loader.store))))[rank::world_size]
    for indexes in Tqdm.tqdm(batches, desc="teacher"):
        documents = {index: loader.store[index] for index in indexes}
        windows = {index: each.windows for index, each in documents.items() if each.query}
        logits = model.score(list(windows.values()), teacher) if windows else []
        for index, values in zip(windows, logits, strict=True):
            found[index] = np.exp(-np.logaddexp(0, -values.units[:, 1]))
    for share in _gather(found):
        found.update(share)
    return [found.get(index, np.zeros(0, dtype=np.float32)) for index in range(len(loader.store))]


def _gather(value: object) -> list:
    values = [value] * rank_and_world_size()[1]
    if len(values) > 1:
        torch.distributed.all_gather_object(values, value)
    return values
