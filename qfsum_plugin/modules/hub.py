"""Loads Hugging Face models and tokenizers, quietly and without running their own code."""

import logging
from typing import Any

import torch
import transformers

from qfsum_plugin.errors import QfsumError


def fetch(kind: Any, name: str, **options: Any) -> Any:
    transformers.logging.set_verbosity_error()  # Unused pretrained heads are expected.
    transformers.logging.disable_progress_bar()
    logging.getLogger("httpx2").setLevel(logging.WARNING)
    try:
        return kind.from_pretrained(name, **{"trust_remote_code": False, **options})
    except (OSError, ValueError) as error:
        cause = str(error).partition("\n")[0]
        raise QfsumError(f"cannot load the encoder {name!r}: {cause}") from error


def build_options(config: Any) -> dict[str, Any]:
    """Passed explicitly, so that no config can name code to run. DeBERTa has no fused attention."""
    is_fused = getattr(transformers.MODEL_MAPPING.get(type(config), None), "_supports_sdpa", False)
    attention = "sdpa" if is_fused else "eager"
    return {"dtype": torch.float32, "attn_implementation": attention, "trust_remote_code": False}


def fetch_model(kind: Any, name: str, config: Any = None) -> Any:
    config = config or fetch(transformers.AutoConfig, name)
    return fetch(kind, name, config=config, **build_options(config))


def passage_head(width: int, name: str | None) -> torch.nn.Module:
    """What scores a passage by its leading [CLS]: the model's own, if `name` is a reranker."""
    head = torch.nn.Sequential(
        torch.nn.Linear(width, width), torch.nn.Tanh(), torch.nn.Linear(width, 1)
    )
    if name:
        whole = fetch_model(transformers.AutoModelForSequenceClassification, name)
        if whole.config.num_labels == 1:
            # BERT's first step is its pooler, and RoBERTa's is part of its classifier.
            parts = filter(None, [whole.base_model.pooler, whole.classifier])
            dense, output = (m for p in parts for m in p.modules() if type(m) is torch.nn.Linear)
            head[0].load_state_dict(dense.state_dict())
            head[2].load_state_dict(output.state_dict())
    return head
