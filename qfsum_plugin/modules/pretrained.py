"""Fetches an encoder once, and keeps what rebuilds it in a folder that goes into the archive."""

import json
import logging
import tempfile
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import torch
import transformers
from tokenizers import Tokenizer, normalizers
from transformers.initialization import no_init_weights

from qfsum_plugin.errors import QfsumError
from qfsum_plugin.extraction.manifest import BUNDLED, MANIFEST, read_manifest, write_manifest
from qfsum_plugin.extraction.subwords import TOKENIZER, Subwords
from qfsum_plugin.files import atomic
from qfsum_plugin.modules import vocabulary
from qfsum_plugin.modules.stored import archive_member, archived_weights, exported_weights
from qfsum_plugin.text.words import count_han

ENCODER_FOLDER = "encoder"
_CONFIG = "config.json"
_WEIGHT_PREFIX = "encoder.transformer."
_DROPOUTS = ("hidden_dropout_prob", "dropout")
_ATTENTION_DROPOUTS = ("attention_probs_dropout_prob", "attention_dropout")
# Passed explicitly, so that no config can name code to run.
_BUILD = {"dtype": torch.float32, "attn_implementation": "sdpa", "trust_remote_code": False}


@dataclass(frozen=True)
class EncoderSource:
    """
    # Parameters

    name : A Hugging Face name or folder, a qfsum `model.tar.gz` or export, or `bundled`.
    layers : Keep only this many of the first layers.
    dropout : Replaces the encoder's hidden dropout.
    attention_dropout : Off by default, since it rules out fused attention on a CPU.
    characters_from : Another BERT, whose Chinese characters join this one's vocabulary.
    vocabulary_from : An English model. A multilingual vocabulary keeps only the pieces that
        spell that model's words or Chinese.
    """

    name: str = "google-bert/bert-base-uncased"
    layers: int | None = None
    dropout: float | None = None
    attention_dropout: float = 0.0
    characters_from: str | None = None
    vocabulary_from: str | None = None

    @property
    def export(self) -> Path | None:
        folder = BUNDLED if self.name == "bundled" else Path(self.name)
        return folder if (folder / MANIFEST).exists() else None

    @property
    def is_archive(self) -> bool:
        """Whether it is a model that qfsum trained, exported or not."""
        return self.name.endswith(".tar.gz") or self.export is not None

    def stored_weights(self) -> dict[str, torch.Tensor]:
        return exported_weights(self.export) if self.export else archived_weights(self.name)

    def folder(self, serialization_dir: str | None) -> Path:
        """The run's or the unpacked archive's encoder folder, made on first use."""
        run = Path(serialization_dir or tempfile.mkdtemp(prefix="qfsum-"))
        folder = run / ENCODER_FOLDER
        if not folder.exists() and not (run / "weights.th").exists():
            try:
                with atomic(folder) as partial:
                    partial.mkdir()
                    self._describe(partial)
            except OSError:
                if not folder.exists():  # Otherwise another rank was first.
                    raise
        return folder

    def _describe(self, folder: Path) -> None:
        if self.export:
            manifest = read_manifest(self.export)
            if "encoder" not in manifest:
                raise QfsumError(f"{self.name} cannot be trained further; name its archive")
            (folder / TOKENIZER).write_bytes((self.export / TOKENIZER).read_bytes())
            write_manifest(folder, {"subwords": manifest["subwords"]})
            config = transformers.AutoConfig.for_model(**manifest["encoder"])
        elif self.is_archive:
            for name in (_CONFIG, TOKENIZER, MANIFEST):
                with archive_member(self.name, f"{ENCODER_FOLDER}/{name}") as file:
                    (folder / name).write_bytes(file.read())
            config = fetch(transformers.AutoConfig, str(folder))
        else:
            config = fetch(transformers.AutoConfig, self.name)
            self._describe_tokenizer(folder, config)
        if self.layers:
            config.num_hidden_layers = min(self.layers, config.num_hidden_layers)
            if getattr(config, "layer_types", None):
                config.layer_types = config.layer_types[: self.layers]
        rates = dict.fromkeys(_DROPOUTS, self.dropout)
        rates |= dict.fromkeys(_ATTENTION_DROPOUTS, self.attention_dropout)
        config.update({k: v for k, v in rates.items() if v is not None and hasattr(config, k)})
        config.save_pretrained(folder)

    def _describe_tokenizer(self, folder: Path, config: Any) -> None:
        wrapper = fetch(transformers.AutoTokenizer, self.name)
        special = {n: getattr(wrapper, f"{n}_token_id") for n in ("cls", "sep", "unk", "mask")}
        if None in special.values():
            raise QfsumError(f"{self.name} is not BERT-like: it lacks [CLS], [SEP] or [MASK]")
        tokenizer = wrapper.backend_tokenizer
        if tokenizer.encode("A", add_special_tokens=False).ids == [special["unk"]]:
            # bert-base-chinese has no capitals, and yet does not lower-case.
            steps = filter(None, [tokenizer.normalizer, normalizers.Lowercase()])
            tokenizer.normalizer = normalizers.Sequence(list(steps))
        definition = json.loads(tokenizer.to_str())
        if self.characters_from:
            if definition["model"]["type"] != "WordPiece":
                raise QfsumError(f"'characters_from' needs WordPiece, which {self.name} lacks")
            ids = definition["model"]["vocab"]
            for character in _chinese_characters(self.characters_from):
                ids.setdefault(character, len(ids))
        if self.vocabulary_from:
            new_ids = vocabulary.trim(definition, _words(self.vocabulary_from))
            special = {name: new_ids[index] for name, index in special.items()}
            config.vocab_size = len(new_ids)
        Tokenizer.from_str(json.dumps(definition)).save(str(folder / TOKENIZER), pretty=False)
        max_length = config.max_position_embeddings - 2 * ("roberta" in config.model_type)
        write_manifest(folder, {"subwords": {"special": special, "max_length": max_length}})

    def build(self, folder: Path, subwords: Subwords, pretrained: bool) -> Any:
        """The encoder, with an embedding for each of `subwords`' ids."""
        config = fetch(transformers.AutoConfig, str(folder))
        if pretrained and not self.is_archive:
            model = self._fetch_encoder(config, subwords)
        else:
            with no_init_weights():
                model = transformers.AutoModel.from_config(config, **_BUILD)
        if getattr(model, "pooler", None) is not None:
            model.pooler = None  # It would get no gradient, which DDP refuses.
        known = config.vocab_size
        size = max(known, subwords.size)
        if size > known:
            model.resize_token_embeddings(size, mean_resizing=False)
        if pretrained and self.is_archive:
            known = self._load_archived_weights(model)
        if pretrained:
            self._start_new_embeddings(model.get_input_embeddings().weight.data, subwords, known)
        return model.train()

    def _fetch_encoder(self, config: Any, subwords: Subwords) -> Any:
        if not self.vocabulary_from:
            return fetch(transformers.AutoModel, self.name, config=config, **_BUILD)
        config.vocab_size = fetch(transformers.AutoConfig, self.name).vocab_size
        model = fetch(transformers.AutoModel, self.name, config=config, **_BUILD)
        old_ids = fetch(transformers.AutoTokenizer, self.name).get_vocab()
        rows = [old_ids[piece] for piece, _ in json.loads(subwords.definition)["model"]["vocab"]]
        table = model.get_input_embeddings().weight.data[rows]
        model.resize_token_embeddings(len(rows)).weight.data.copy_(table)
        config.vocab_size = len(rows)
        return model

    def passage_head(self, width: int, pretrained: bool) -> torch.nn.Module:
        """What scores a passage by its leading [CLS]: the encoder's own, if it is a reranker."""
        head = torch.nn.Sequential(
            torch.nn.Linear(width, width), torch.nn.Tanh(), torch.nn.Linear(width, 1)
        )
        if pretrained and not self.is_archive:
            whole = fetch(transformers.AutoModelForSequenceClassification, self.name, **_BUILD)
            # BERT's first step is its pooler, and RoBERTa's is part of its classifier.
            parts = filter(None, [whole.base_model.pooler, whole.classifier])
            dense, output = (m for p in parts for m in p.modules() if type(m) is torch.nn.Linear)
            if whole.config.num_labels == 1:
                head[0].load_state_dict(dense.state_dict())
                head[2].load_state_dict(output.state_dict())
        return head

    def _load_archived_weights(self, model: Any) -> int:
        """Returns how many word embeddings the archive had."""
        saved = {
            key.partition(_WEIGHT_PREFIX)[2]: value
            for key, value in self.stored_weights().items()
            if _WEIGHT_PREFIX in key
        }
        embeddings = model.get_input_embeddings().weight
        known = 0
        for key, value in model.state_dict(keep_vars=True).items():
            value.data[: len(saved[key])] = saved[key]
            known = len(saved[key]) if value is embeddings else known
        return known

    def _start_new_embeddings(self, table: torch.Tensor, subwords: Subwords, known: int) -> None:
        if self.characters_from and not self.is_archive:
            _borrow_characters(table, known, subwords, self.characters_from)
        pieces = subwords.with_words([]).encode(subwords.words)
        for index, ids in enumerate(pieces, subwords.base_size):
            if index >= known or not self.is_archive:
                table[index] = table[ids].mean(0)


def fetch(kind: Any, name: str, **options: Any) -> Any:
    transformers.logging.set_verbosity_error()  # Unused pretrained heads are expected.
    transformers.logging.disable_progress_bar()
    logging.getLogger("httpx2").setLevel(logging.WARNING)
    try:
        return kind.from_pretrained(name, **{"trust_remote_code": False, **options})
    except (OSError, ValueError) as error:
        cause = str(error).partition("\n")[0]
        raise QfsumError(f"cannot load the encoder {name!r}: {cause}") from error


def _words(name: str) -> list[str]:
    tokenizer = fetch(transformers.AutoTokenizer, name)
    pieces = (tokenizer.decode([index]) for index in range(len(tokenizer)))
    return [piece.strip() for piece in pieces if piece.strip().isalnum()]


def _chinese_characters(name: str) -> dict[str, int]:
    vocabulary = fetch(transformers.AutoTokenizer, name).get_vocab()
    return {t: i for t, i in sorted(vocabulary.items()) if len(t) == 1 and count_han(t)}


def _borrow_characters(table: torch.Tensor, known: int, subwords: Subwords, name: str) -> None:
    """Fit the donor's embeddings into `table` by their principal components, at its scale."""
    characters = _chinese_characters(name)
    donor = fetch(transformers.AutoModel, name, **_BUILD).get_input_embeddings().weight.data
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
