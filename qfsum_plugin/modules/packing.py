"""Windows packed end to end as tensors, and the pooling of their units' tokens."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np
import torch
from more_itertools import constrained_batches
from torch import Tensor

from qfsum_plugin.extraction.windows import Windows


class Chunk(NamedTuple):
    """Some windows, which the encoder takes at once."""

    tokens: Tensor  # shape: (3, tokens)
    spans: Tensor  # shape: (units, 2), positions in the chunk
    features: Tensor  # shape: (units, features)
    lengths: list[int]  # tokens in each window
    counts: list[int]  # units in each window


def as_tensor(parts: Sequence[np.ndarray], device: torch.device, axis: int = 0) -> Tensor:
    return torch.from_numpy(np.concatenate(parts, axis)).to(device)


def pack(documents: Sequence[Windows], max_tokens: int, device: torch.device) -> Iterator[Chunk]:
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
            lengths,
            list(map(len, spans)),
        )


def pool(hidden: Tensor, spans: Tensor, attention: Tensor | None = None) -> Tensor:
    """The mean of the vectors in each span, or their sum weighted by a softmax of `attention`."""
    positions = torch.arange(hidden.shape[0], device=hidden.device)
    # shape: (units, tokens)
    inside = ((positions >= spans[:, :1]) & (positions < spans[:, 1:])).float()
    if attention is None:
        return (inside / inside.sum(1, keepdim=True).clamp(min=1)) @ hidden
    return ((attention + 1e4 * (inside - 1)).softmax(1) * inside) @ hidden
