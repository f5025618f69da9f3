"""Gives an English encoder the Chinese characters of another."""

import torch
import transformers

from qfsum_plugin.extraction.subwords import Subwords
from qfsum_plugin.modules.hub import fetch, fetch_model
from qfsum_plugin.text.words import count_han


def chinese_characters(name: str) -> dict[str, int]:
    vocabulary = fetch(transformers.AutoTokenizer, name).get_vocab()
    return {t: i for t, i in sorted(vocabulary.items()) if len(t) == 1 and count_han(t)}


def borrow_characters(table: torch.Tensor, known: int, subwords: Subwords, name: str) -> None:
    """Fit the donor's embeddings into `table` by their principal components, at its scale."""
    characters = chinese_characters(name)
    donor = fetch_model(transformers.AutoModel, name).get_input_embeddings().weight.data
    vectors = donor[list(characters.values())]
    vectors = vectors - vectors.mean(0)
    centre = table[:known].mean(0)
    own = table[:known] - centre
    rank = min(table.shape[1], donor.shape[1])
    vectors = vectors @ _axes(vectors)[:rank].T @ _axes(own)[:rank]
    ids = [each[0] for each in subwords.encode(list(characters))]
    table[ids] = centre + vectors * (own.norm(dim=1).mean() / vectors.norm(dim=1).mean())


def _axes(centred: torch.Tensor) -> torch.Tensor:
    """The principal axes as rows, the widest first."""
    return torch.linalg.eigh(centred.T @ centred).eigenvectors.T.flip(0)
