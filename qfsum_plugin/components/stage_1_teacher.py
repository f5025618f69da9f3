"""Stage 1's model as the teacher of GTM and DTM: its relevance scores, once for each example."""

import hashlib
from pathlib import Path

import numpy as np
import torch
from allennlp.common import Tqdm

from qfsum_plugin.archives import read_config
from qfsum_plugin.components.agreement import stated
from qfsum_plugin.components.loader import TokenBudgetLoader, rank_and_world_size
from qfsum_plugin.components.model import ExtractorModel
from qfsum_plugin.errors import QfsumError
from qfsum_plugin.files import atomic, cache_folder
from qfsum_plugin.modules.network import Architecture
from qfsum_plugin.modules.stored import archived_weights

Weights = dict[str, torch.Tensor]


def load_teacher(archive: Path, model: ExtractorModel) -> Weights:
    """The weights in `archive`, if it can teach `model`."""
    config = read_config(archive)
    architecture = Architecture.from_params(config["model"].get("architecture") or {})
    for key, ours, theirs in (
        ("encoder", model.source, stated(config, "encoder")),
        ("layout", model.layout, stated(config, "layout")),
        ("architecture", model.architecture, architecture),
    ):
        for name in ours.differences(theirs):
            raise QfsumError(
                f"the teacher {archive} must have this run's '{key}', whose '{name}' is "
                f"{getattr(ours, name)!r}, but it has {getattr(theirs, name)!r}"
            )
    weights = archived_weights(archive)
    if _shapes(weights) != _shapes(model.state_dict()):
        raise QfsumError(f"the teacher {archive} has other parameters than this run's model")
    if not weights["trained_heads"][1]:
        raise QfsumError(f"{archive} has no trained relevance head; name a run's stage1.tar.gz")
    return weights


def _shapes(weights: Weights) -> dict[str, torch.Size]:
    return {key: value.shape for key, value in weights.items()}


def teacher_scores(
    model: ExtractorModel, weights: Weights, loader: TokenBudgetLoader
) -> list[np.ndarray]:
    """Each example's scores; none for an empty query. Cached, so that a sweep shares them."""
    digest = hashlib.sha256(f"{loader.store.path.name} {model.precision} {type(model)}".encode())
    for tensor in weights.values():
        digest.update(tensor.contiguous().numpy().data)
    path = cache_folder() / f"{digest.hexdigest()[:32]}.npz"
    # Ranks on other machines have other caches, and all must take the same branch.
    if all(_gather(path.exists())):
        with np.load(path) as cached:
            return np.split(cached["scores"], cached["ends"][:-1])
    # The model itself plays the teacher for a while, so a subclass's `forward` is obeyed.
    own = {key: value.to("cpu", copy=True) for key, value in model.state_dict().items()}
    was_training = model.training
    try:
        model.load_state_dict(weights)
        scores = _score(model.eval(), loader)
    finally:
        model.load_state_dict(own)
        model.train(was_training)
    with atomic(path) as partial:
        np.savez(partial, scores=np.concatenate(scores), ends=np.cumsum(list(map(len, scores))))
    return scores


@torch.no_grad()
def _score(teacher: ExtractorModel, loader: TokenBudgetLoader) -> list[np.ndarray]:
    rank, world_size = rank_and_world_size()
    found: dict[int, np.ndarray] = {}
    batches = list(loader.batches(range(len(loader.store))))[rank::world_size]
    for indexes in Tqdm.tqdm(batches, desc="teacher"):
        documents = {i: each.unlabelled() for i in indexes if (each := loader.store[i]).query}
        if documents:
            relevance = teacher(**loader.collate(documents.values()))["logits"][:, 1].sigmoid()
            ends = np.cumsum([len(each.windows.spans) for each in documents.values()])
            found.update(zip(documents, np.split(relevance.cpu().numpy(), ends[:-1]), strict=True))
    for share in _gather(found):
        found.update(share)
    return [found.get(index, np.zeros(0, dtype=np.float32)) for index in range(len(loader.store))]


def _gather(value: object) -> list:
    values = [value] * rank_and_world_size()[1]
    if len(values) > 1:
        torch.distributed.all_gather_object(values, value)
    return values
