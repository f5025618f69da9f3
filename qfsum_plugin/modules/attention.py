"""Attention over sequences that are packed end to end, so that no other layer sees padding."""

from collections.abc import Sequence

import torch
from torch import Tensor
from torch.nn import functional
from torch.nn.utils.rnn import pad_sequence

# None stands for a single sequence, which is all that an exported graph handles.
Lengths = Sequence[int] | None
_LONG_SEQUENCE = 32


def attend(
    query: Tensor,
    key: Tensor,
    value: Tensor,
    query_lengths: Lengths,
    key_lengths: Lengths,
    heads: int,
    dropout: float = 0.0,
) -> Tensor:
    """Each input has the shape (positions, width), and so has the result."""
    if query_lengths is None or key_lengths is None:
        return _batched(query[None], key[None], value[None], None, heads, dropout).flatten(0, 1)
    queries = query.split(list(query_lengths))
    keys, values = key.split(list(key_lengths)), value.split(list(key_lengths))
    if query.is_cuda:  # One padded call beats many small kernel launches.
        return attend_padded(queries, keys, values, heads, dropout)
    sequences = zip(queries, keys, values, strict=True)
    return torch.cat([attend(*each, None, None, heads, dropout) for each in sequences])


def attend_padded(
    queries: Sequence[Tensor],
    keys: Sequence[Tensor],
    values: Sequence[Tensor],
    heads: int,
    dropout: float,
) -> Tensor:
    (query, is_query), (key, is_key), (value, _) = pad(queries), pad(keys), pad(values)
    return _batched(query, key, value, is_key[:, None, None], heads, dropout)[is_query]


def pad(sequences: Sequence[Tensor]) -> tuple[Tensor, Tensor]:
    """The padded batch, and a mask of its real positions."""
    padded = pad_sequence(list(sequences), batch_first=True)
    lengths = torch.tensor([len(sequence) for sequence in sequences], device=padded.device)
    return padded, torch.arange(padded.shape[1], device=padded.device) < lengths[:, None]


def _batched(
    query: Tensor, key: Tensor, value: Tensor, mask: Tensor | None, heads: int, dropout: float
) -> Tensor:
    batch, width = int(query.shape[0]), int(query.shape[2])
    # shape: (batch, heads, positions, head width)
    query, key, value = (
        each.reshape(batch, -1, heads, width // heads).transpose(1, 2)
        for each in (query, key, value)
    )
    if query.is_cuda or query.dtype != torch.bfloat16:
        mixed = functional.scaled_dot_product_attention(query, key, value, mask, dropout)
    elif mask is None and query.shape[2] >= _LONG_SEQUENCE:
        # The fused CPU kernel's bf16 backward pass is twice as slow as either of these ways.
        weights = ((query * query.shape[3] ** -0.5) @ key.transpose(2, 3)).softmax(-1)
        mixed = functional.dropout(weights, dropout) @ value
    else:
        with torch.autocast("cpu", enabled=False):
            exact = (query.float(), key.float(), value.float())
            mixed = functional.scaled_dot_product_attention(*exact, mask, dropout).bfloat16()
    return mixed.transpose(1, 2).reshape(batch, -1, width)
