"""Fetches an encoder once, and keeps what rebuilds it in a folder that goes into the archive."""

import json
import tempfile
from collections.abc import Mapping
from contextlib import nullcontext
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Self

import torch
import transformers
from tokenizers import Tokenizer, normalizers
from transformers.initialization import no_init_weights

from qfsum_plugin.archives import archive_member
from qfsum_plugin.errors import QfsumError
from qfsum_plugin.extraction.manifest import BUNDLED, MANIFEST, read_manifest, write_manifest
from qfsum_plugin.extraction.subwords import TOKENIZER, Subwords
from qfsum_plugin.files import atomic
from qfsum_plugin.modules import vocabulary
from qfsum_plugin.modules.characters import borrow_characters, chinese_characters
from qfsum_plugin.modules.encoder import Wanted
from qfsum_plugin.modules.fast_bert import fastest_encoder
from qfsum_plugin.modules.hub import build_options, fetch, fetch_model
from qfsum_plugin.modules.sizes import Sizes
from qfsum_plugin.modules.stored import archived_weights, exported_weights
from qfsum_plugin.settings import Settings

ENCODER_FOLDER = "encoder"
ENCODER_CONFIG = "config.json"
_WEIGHT_PREFIX = "encoder.transformer."
_DROPOUTS = ("hidden_dropout_prob", "dropout", "embedding_dropout", "mlp_dropout")
_ATTENTION_DROPOUTS = ("attention_probs_dropout_prob", "attention_dropout")


@dataclass(frozen=True)
class EncoderSource(Settings):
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

    def __post_init__(self) -> None:
        self.check_range("layers", least=1)
        self.check_range("dropout", "attention_dropout", most=1)

    @classmethod
    def from_params(cls, params: Mapping[str, Any]) -> Self:
        """A bare string is the name. AllenNLP hands one over as a `type`."""
        is_bare = isinstance(params, Mapping) and list(params) == ["type"]
        return super().from_params({"name": params["type"]} if is_bare else params)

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
            for name in (ENCODER_CONFIG, TOKENIZER, MANIFEST):
                with archive_member(self.name, f"{ENCODER_FOLDER}/{name}") as file:
                    (folder / name).write_bytes(file.read())
            write_manifest(folder, read_manifest(folder))  # The new model has today's format.
            config = fetch(transformers.AutoConfig, str(folder))
        else:
            config = fetch(transformers.AutoConfig, self.name)
            self._check_kind(config)
            self._describe_tokenizer(folder, config)
        if self.layers:
            config.num_hidden_layers = min(self.layers, config.num_hidden_layers)
            if getattr(config, "layer_types", None):
                config.layer_types = config.layer_types[: self.layers]
        rates = dict.fromkeys(_DROPOUTS, self.dropout)
        rates |= dict.fromkeys(_ATTENTION_DROPOUTS, self.attention_dropout)
        config.update({k: v for k, v in rates.items() if v is not None and hasattr(config, k)})
        config.save_pretrained(folder)

    def _check_kind(self, config: Any) -> None:
        if config.is_encoder_decoder:
            raise self._unfit("it is an encoder with a decoder")
        if type(config) not in transformers.MODEL_FOR_MASKED_LM_MAPPING:
            raise self._unfit(f"a {config.model_type} model is not a masked-language model")
        if not hasattr(config, "max_position_embeddings"):
            raise self._unfit("it does not state how many tokens it reads")

    @torch.no_grad()
    def _check_runs(self, model: Any) -> None:
        ids = torch.arange(16)
        wanted = Wanted(torch.tensor([[0], [9]]), Sizes([1, 1], ids.device))
        try:
            encoder = fastest_encoder(model).eval()
            encoder(encoder.embed(ids), torch.zeros_like(ids), Sizes([9, 7], ids.device), wanted)
        except (AttributeError, IndexError, RuntimeError, TypeError, ValueError) as error:
            cause = str(error).partition("\n")[0]
            raise self._unfit(f"it fails on a batch of word embeddings ({cause})") from error

    def _unfit(self, reason: str) -> QfsumError:
        return QfsumError(f"{self.name} is not BERT-like: {reason}")

    def _describe_tokenizer(self, folder: Path, config: Any) -> None:
        wrapper = fetch(transformers.AutoTokenizer, self.name)
        special = {n: getattr(wrapper, f"{n}_token_id") for n in ("cls", "sep", "unk", "mask")}
        if None in special.values():
            raise self._unfit("it lacks [CLS], [SEP] or [MASK]")
        if not hasattr(wrapper, "backend_tokenizer"):
            raise self._unfit("its tokenizer cannot be saved as a tokenizer.json")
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
            for character in chinese_characters(self.characters_from):
                ids.setdefault(character, len(ids))
        if self.vocabulary_from:
            new_ids = vocabulary.trim(definition, vocabulary.words_of(self.vocabulary_from))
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
            with no_init_weights() if pretrained else nullcontext():
                model = transformers.AutoModel.from_config(config, **build_options(config))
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
            self._check_runs(model)
        return model.train()

    def _fetch_encoder(self, config: Any, subwords: Subwords) -> Any:
        if not self.vocabulary_from:
            return fetch_model(transformers.AutoModel, self.name, config)
        config.vocab_size = fetch(transformers.AutoConfig, self.name).vocab_size
        model = fetch_model(transformers.AutoModel, self.name, config)
        old_ids = fetch(transformers.AutoTokenizer, self.name).get_vocab()
        rows = [old_ids[piece] for piece, _ in json.loads(subwords.definition)["model"]["vocab"]]
        table = model.get_input_embeddings().weight.data[rows]
        model.resize_token_embeddings(len(rows)).weight.data.copy_(table)
        config.vocab_size = len(rows)
        return model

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
            borrow_characters(table, known, subwords, self.characters_from)
        pieces = subwords.with_words([]).encode(subwords.words)
        for index, ids in enumerate(pieces, subwords.base_size):
            if index >= known or not self.is_archive:
                table[index] = table[ids].mean(0)
