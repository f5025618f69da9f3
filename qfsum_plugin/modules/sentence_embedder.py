"""A sentence-embedding model, as the teacher of what a topic means."""

import functools
from collections.abc import Sequence
from typing import Any

import numpy as np
import torch
import transformers
from more_itertools import chunked

from qfsum_plugin.modules.precision import autocast
from qfsum_plugin.modules.pretrained import fetch


class SentenceEmbedder:
    """Mean-pooled unit vectors, as sentence-transformers' models are trained to give."""

    def __init__(self, name: str) -> None:
        self._name = name

    @functools.cached_property
    def _parts(self) -> tuple[Any, Any]:
        model = fetch(transformers.AutoModel, self._name, dtype=torch.float32)
        device = "cuda" if torch.cuda.is_available() else "cpu"
        return fetch(transformers.AutoTokenizer, self._name), model.to(device).eval()

    @torch.no_grad()
    def __call__(self, texts: Sequence[str]) -> np.ndarray:
        tokenizer, model = self._parts
        vectors = np.zeros((len(texts), model.config.hidden_size), dtype=np.float32)
        for indexes in chunked(np.argsort(list(map(len, texts))).tolist(), 64):
            batch = tokenizer(
                [texts[index] for index in indexes],
                padding=True,
                truncation=True,
                max_length=64,
                return_tensors="pt",
            ).to(model.device)
            with autocast("auto", model.device, is_training_run=True):
                hidden = model(**batch).last_hidden_state
            pooled = (hidden.float() * batch["attention_mask"][..., None]).sum(1)
            vectors[indexes] = torch.nn.functional.normalize(pooled).cpu().numpy()
        return vectors
