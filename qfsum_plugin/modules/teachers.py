"""Pretrained models that label sentences for a smaller model to learn from."""

import functools
from collections.abc import Callable, Iterator, Sequence
from itertools import accumulate, batched
from pathlib import Path
from typing import Any

import joblib
import numpy as np
import torch
import transformers

from qfsum_plugin.errors import QfsumError
from qfsum_plugin.files import cache_folder
from qfsum_plugin.modules.hub import fetch
from qfsum_plugin.modules.pooling import pool
from qfsum_plugin.modules.precision import autocast
from qfsum_plugin.preparation.teaching import Question

# How many sentences, and how many documents, a model reads at once.
_SENTENCES = {"cpu": 32, "cuda": 512}
_DOCUMENTS = {"cpu": 1, "cuda": 32}


class Pretrained:
    """A Hugging Face model and its tokenizer, loaded on first use."""

    kind = "AutoModel"

    def __init__(self, name: str, precision: str = "auto") -> None:
        self.name = name
        self._precision = precision

    @functools.cached_property
    def tokenizer(self) -> Any:
        return fetch(transformers.AutoTokenizer, self.name)

    @functools.cached_property
    def model(self) -> Any:
        model = fetch(getattr(transformers, self.kind), self.name, dtype=torch.float32)
        return model.to("cuda" if torch.cuda.is_available() else "cpu").eval()

    def encode(self, *texts: Any, max_length: int = 512, **options: Any) -> Any:
        options = {"padding": True, "truncation": True, "return_tensors": "pt"} | options
        return self.tokenizer(*texts, max_length=max_length, split_special_tokens=True, **options)

    def run(self, function: Callable[..., Any], batch: Any, **options: Any) -> Any:
        with torch.no_grad(), autocast(self._precision, self.model.device, is_training_run=True):
            return function(**batch.to(self.model.device), **options)

    def remembered(self, method: Callable[..., Any], *inputs: Any) -> Any:
        """`method(*inputs)`, kept on disk, so that labelling resumes where it was stopped."""
        memory = joblib.Memory(cache_folder() / "teachers", verbose=0)
        # A model in a folder may be trained again under the same name.
        written = max((file.stat().st_mtime_ns for file in Path(self.name).glob("*")), default="")
        call = memory.cache(_call, ignore=["method"])
        return call(method, method.__name__, f"{self.name}{written}", inputs)


def _call(method: Callable[..., Any], task: str, model: str, inputs: tuple[Any, ...]) -> Any:
    return method(*inputs)


def by_length(texts: Sequence[str], size: int) -> Iterator[list[int]]:
    """Batches of indexes, with texts of like length together so that little is padding."""
    return map(list, batched(np.argsort(list(map(len, texts))).tolist(), size, strict=False))


def _owners(units: Sequence[str], offsets: torch.Tensor) -> np.ndarray:
    """The unit of each token of `" ".join(units)`."""
    ends = list(accumulate(len(unit) + 1 for unit in units))
    return np.searchsorted(ends, offsets[:, 1].numpy())


class CrossEncoder(Pretrained):
    """A reranker, which reads the query beside one sentence at a time."""

    kind = "AutoModelForSequenceClassification"

    def logits(self, query: str, texts: Sequence[str]) -> np.ndarray:
        return self._pair_logits([(query, text) for text in texts])

    def _pair_logits(self, pairs: Sequence[tuple[str, str]]) -> np.ndarray:
        if self.model.config.num_labels != 1:
            raise QfsumError(f"{self.name} is not a cross-encoder: it must give one score")
        logits = np.zeros(len(pairs), dtype=np.float32)
        for indexes in by_length(list(map("".join, pairs)), _SENTENCES[self.model.device.type]):
            batch = self.encode(*map(list, zip(*(pairs[i] for i in indexes), strict=True)))
            logits[indexes] = self.run(self.model, batch).logits[:, 0].float().cpu().numpy()
        return logits

    def relevance(self, questions: Sequence[Question], temperature: float = 1) -> list[np.ndarray]:
        if not questions:
            return []
        pairs = [(query, unit) for query, units in questions for unit in units]
        logits = torch.tensor(self.remembered(self._pair_logits, pairs))
        chances = (logits / temperature).sigmoid().split([len(units) for _, units in questions])
        return [each.numpy() for each in chances]


class AnswerFinder(Pretrained):
    """An extractive question-answering model that can point at [CLS] for "no answer"."""

    kind = "AutoModelForQuestionAnswering"

    def relevance(self, questions: Sequence[Question]) -> list[np.ndarray]:
        return [self.remembered(self._chances, query, units) for query, units in questions]

    def _chances(self, query: str, units: Sequence[str]) -> np.ndarray:
        """The chance that the answer starts in each unit."""
        question = self.encode(query, max_length=64, return_offsets_mapping=True)
        windows = self.encode(
            query[: int(question["offset_mapping"].max())],
            " ".join(units),
            max_length=384,
            truncation="only_second",
            stride=64,
            return_overflowing_tokens=True,
            return_offsets_mapping=True,
        )
        offsets = windows.pop("offset_mapping")
        windows.pop("overflow_to_sample_mapping")
        chances = np.zeros(len(units))
        for index, window_offsets in enumerate(offsets):
            is_text = torch.tensor([part == 1 for part in windows.sequence_ids(index)])
            window = transformers.BatchEncoding({k: v[index, None] for k, v in windows.items()})
            logits = self.run(self.model, window).start_logits[0].float().cpu()
            starts = torch.cat([logits[:1], logits[is_text]]).softmax(0)[1:]
            found = np.bincount(_owners(units, window_offsets[is_text]), starts, len(units))
            chances = np.maximum(chances, found)
        return chances.clip(max=1)


class SalienceProbe(Pretrained):
    """A ridge regression on the frozen encoder of a summarization model.

    That encoder has learned what matters from far more summaries than the regression needs.
    """

    kind = "AutoModelForSeq2SeqLM"

    def __init__(self, name: str, max_tokens: int = 1024) -> None:
        super().__init__(name)
        self._max_tokens = max_tokens

    def _features(self, documents: Sequence[Sequence[str]]) -> Iterator[np.ndarray]:
        """One row for each of a document's first units, as many as the model reads."""
        for batch in batched(documents, _DOCUMENTS[self.model.device.type], strict=False):
            described = self.remembered(self._describe, batch, self._max_tokens)
            yield from (rows.astype(np.float32) for rows in described)

    def _describe(self, documents: Sequence[Sequence[str]], max_tokens: int) -> list[np.ndarray]:
        texts = list(map(" ".join, documents))
        batch = self.encode(texts, max_length=max_tokens, return_offsets_mapping=True)
        all_offsets = batch.pop("offset_mapping")
        batch.pop("token_type_ids", None)
        hidden = self.run(self.model.get_encoder(), batch).last_hidden_state.flatten(0, 1).float()
        spans = []
        for row, (units, offsets) in enumerate(zip(documents, all_offsets, strict=True)):
            (places,) = np.nonzero(offsets[:, 1].numpy())  # Special tokens have no text.
            owners = _owners(units, offsets[places])
            bounds = np.searchsorted(owners, np.arange(owners.max(initial=0) + 2))
            bounds += row * len(offsets) + places.min(initial=1)
            spans.append(np.stack([bounds[:-1], bounds[1:]], axis=1))
        all_spans = torch.tensor(np.concatenate(spans), device=hidden.device)
        mean = pool(hidden, all_spans)
        deviation = (pool(hidden**2, all_spans) - mean**2).clamp(min=0).sqrt()
        pooled = torch.cat([mean, deviation], dim=1).half().cpu().split(list(map(len, spans)))
        rows = []
        for vectors, own in zip(pooled, spans, strict=True):
            index, length = np.arange(len(own)), np.diff(own)[:, 0].clip(min=1)
            place = [index == 0, 1 / (1 + index), np.log1p(index), np.log(length)]
            rows.append(np.hstack([vectors.numpy(), np.stack(place, axis=1).astype(np.float16)]))
        return rows

    def fit(self, examples: Sequence[tuple[Sequence[str], np.ndarray]]) -> None:
        """Each example is a document's units and their labels."""
        from sklearn.linear_model import Ridge
        from sklearn.pipeline import make_pipeline
        from sklearn.preprocessing import StandardScaler

        features = list(self._features([units for units, _ in examples]))
        labels = [each[: len(rows)] for (_, each), rows in zip(examples, features, strict=True)]
        self._regression = make_pipeline(StandardScaler(), Ridge(alpha=10_000))
        self._regression.fit(np.concatenate(features), np.concatenate(labels))

    def salience(self, documents: Sequence[Sequence[str]]) -> list[np.ndarray]:
        """Labels for each document's first units, as many as the model reads."""
        return [self._regression.predict(rows).clip(0, 1) for rows in self._features(documents)]


class SentenceEmbedder(Pretrained):
    """Mean-pooled unit vectors, as sentence-transformers' models are trained to give."""

    def __call__(self, texts: Sequence[str]) -> np.ndarray:
        vectors = np.zeros((len(texts), self.model.config.hidden_size), dtype=np.float32)
        for indexes in by_length(texts, 2 * _SENTENCES[self.model.device.type]):
            batch = self.encode([texts[index] for index in indexes], max_length=64)
            hidden = self.run(self.model, batch).last_hidden_state
            pooled = (hidden.float() * batch["attention_mask"][..., None]).sum(1)
            vectors[indexes] = torch.nn.functional.normalize(pooled).cpu().numpy()
        return vectors
