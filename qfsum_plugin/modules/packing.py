"""Windows packed end to end as tensors."""

from collections.abc import Iterable, Iterator, Sequence
from typing import NamedTuple

import numpy as np
import torch
from more_itertools import constrained_batches
from torch import Tensor

from qfsum_plugin.extraction.rating import Logits
from qfsum_plugin.extraction.windows import Windows
from qfsum_plugin.modules.sizes import Sizes, upload

# The encoder takes this many tokens at a time, which bounds memory on any document.
_CHUNK_TOKENS = {"cpu": 4096, "cuda": 32768}
# With no gradients to sum, a CPU does best on a chunk that stays in its cache.
_PREDICTION_CHUNK_TOKENS = _CHUNK_TOKENS | {"cpu": 1024}


class Chunk(NamedTuple):
    """Some windows, which the encoder takes at once."""

    tokens: Tensor  # shape: (3, tokens)
    spans: Tensor  # shape: (units, 2), positions in the chunk
    features: Tensor  # shape: (units, features)
    lengths: Sizes  # tokens in each window
    counts: Sizes  # units in each window


def as_tensor(parts: Sequence[np.ndarray], device: torch.device, axis: int = 0) -> Tensor:
    return upload(np.concatenate(parts, axis), device)


def pack(documents: Sequence[Windows], device: torch.device, is_training: bool) -> Iterator[Chunk]:
    max_tokens = (_CHUNK_TOKENS if is_training else _PREDICTION_CHUNK_TOKENS)[device.type]
    windows = (window for document in documents for window in document)
    for chunk in constrained_batches(
        windows, max_tokens, get_len=lambda window: window.tokens.shape[1], strict=False
    ):
        tokens, spans, features = zip(*chunk, strict=True)
        lengths = [each.shape[1] for each in tokens]
        offsets = np.cumsum([0, *lengths[:-1]])
        shifted = [each + offset for each, offset in zip(spans, offsets, strict=True)]
        yield Chunk(
            as_tensor(tokens, device, axis=1).long(),
            as_tensor(shifted, device).long(),
            as_tensor(features, device).float(),
            Sizes(lengths, device),
            Sizes(map(len, spans), device),
        )


def join(read: Iterable[tuple[Tensor, Tensor | None]]) -> tuple[Tensor, Tensor | None]:
    """The chunks' vectors, and their token logits if there are any."""
    vectors, token_logits = zip(*read, strict=True)
    return torch.cat(vectors), None if token_logits[0] is None else torch.cat(token_logits)


def sentence_inputs(
    documents: Sequence[Windows], device: torch.device
) -> tuple[Tensor, Tensor, Sizes]:
    """The units' positions and features, and the sizes of the runs that attend together."""
    return (
        as_tensor([np.arange(len(document.spans)) for document in documents], device),
        as_tensor([document.features for document in documents], device).float(),
        Sizes((size for document in documents for size in document.sections()), device),
    )


def by_document(units: Tensor, tokens: Tensor | None, documents: Sequence[Windows]) -> list[Logits]:
    def split(values: Tensor, sizes: list[int]) -> list[np.ndarray]:
        return np.split(values.detach().float().cpu().numpy(), np.cumsum(sizes)[:-1])

    own = split(units, [len(each.spans) for each in documents])
    if tokens is None:
        return list(map(Logits, own))
    sizes = [sum(each.lengths) for each in documents]
    return list(map(Logits, own, split(tokens, sizes), strict=True))
