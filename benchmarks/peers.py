"""The baselines, on plain transformers and sumy."""

import re
from collections.abc import Sequence
from types import SimpleNamespace
from typing import Any

import torch
import transformers
from sumy.models.dom import ObjectDocumentModel, Paragraph, Sentence
from sumy.summarizers.lex_rank import LexRankSummarizer
from torch.nn.utils.rnn import pad_sequence

from qfsum_plugin.corpora.record import Record, Row
from qfsum_plugin.extraction.documents import split_record, unit_texts

transformers.logging.set_verbosity_error()
transformers.logging.disable_progress_bar()


def sentences(record: dict[str, Any]) -> list[str]:
    parsed = Record.parse(Row(record))
    return unit_texts(parsed, split_record(parsed, "sentence"))


class Bertsum(torch.nn.Module):
    """What BERTSUM's reference code computes: fp32, eager attention, the first 512 tokens."""

    def __init__(self, encoder: str) -> None:
        super().__init__()
        self.tokenizer = transformers.AutoTokenizer.from_pretrained(encoder)
        self.encoder = transformers.AutoModel.from_pretrained(encoder, attn_implementation="eager")
        width = self.encoder.config.hidden_size
        layer = torch.nn.TransformerEncoderLayer(width, 8, 2048, batch_first=True, norm_first=True)
        self.layers = torch.nn.TransformerEncoder(layer, 2, enable_nested_tensor=False)
        self.head = torch.nn.Linear(width, 1)

    def encode(self, records: Sequence[dict[str, Any]]) -> dict[str, torch.Tensor]:
        """What the reference code prepares before it trains."""
        texts = [" [SEP] [CLS] ".join(sentences(record)) for record in records]
        batch = self.tokenizer(
            texts, truncation=True, max_length=512, padding=True, return_tensors="pt"
        )
        is_marker = batch["input_ids"] == self.tokenizer.cls_token_id
        places = [row.nonzero()[:, 0] for row in is_marker]
        return {**batch, "markers": pad_sequence(places, batch_first=True, padding_value=-1)}

    def forward(self, batch: dict[str, torch.Tensor]) -> torch.Tensor:
        batch = {name: values.to(self.encoder.device) for name, values in batch.items()}
        markers = batch.pop("markers")
        hidden = self.encoder(**batch).last_hidden_state
        vectors = hidden.take_along_dim(markers.clamp(min=0)[..., None], dim=1)
        vectors = self.layers(vectors, src_key_padding_mask=markers < 0)
        return self.head(vectors)[..., 0].sigmoid() * (markers >= 0)

    @torch.no_grad()
    def predict(self, records: Sequence[dict[str, Any]], batch_size: int = 1) -> list[list[float]]:
        self.eval()
        return [
            scores
            for start in range(0, len(records), batch_size)
            for scores in self(self.encode(records[start : start + batch_size])).tolist()
        ]


class CrossEncoder:
    def __init__(self, name: str = "cross-encoder/mmarco-mMiniLMv2-L12-H384-v1") -> None:
        self.tokenizer = transformers.AutoTokenizer.from_pretrained(name)
        self.model = transformers.AutoModelForSequenceClassification.from_pretrained(name)

    @torch.no_grad()
    def predict(self, record: dict[str, Any]) -> list[float]:
        """Sorted by length and in small batches, so that it wastes little on padding."""
        ordered, scores = sorted(sentences(record), key=len), []
        for start in range(0, len(ordered), 16):
            pairs = [(record["query"], sentence) for sentence in ordered[start : start + 16]]
            batch = self.tokenizer(pairs, padding=True, truncation=True, return_tensors="pt")
            scores += self.model(**batch).logits.flatten().tolist()
        return scores


def lexrank(record: dict[str, Any]) -> object:
    tokenizer = SimpleNamespace(to_words=re.compile(r"\w+").findall)
    paragraph = Paragraph([Sentence(text, tokenizer) for text in sentences(record)])
    return LexRankSummarizer()(ObjectDocumentModel([paragraph]), 3)
