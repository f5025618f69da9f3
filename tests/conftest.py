"""Tiny encoders built on the spot, so that no test needs the network."""

import json
import logging
import os
from pathlib import Path
from unittest import mock

import pytest

ROOT = Path(__file__).parent.parent
FIXTURES = ROOT / "fixtures"
SMALL_SENTENCE_LAYERS = {"sentence_feedforward": 32, "sentence_heads": 2}


@pytest.fixture(scope="session", autouse=True)
def isolated_environment(tmp_path_factory):
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("QFSUM_CACHE", str(tmp_path_factory.mktemp("cache")))
        patch.setenv("HF_HUB_OFFLINE", "1")
        patch.setenv("OMP_NUM_THREADS", "1")
        for name in ("TRAIN", "VALIDATION", "ENCODER", "TEACHER", "SETTINGS"):
            patch.setenv(f"QFSUM_{name}", "")
        patch.chdir(ROOT)
        yield


def save_encoder(folder, kind="bert", seed=0):
    import tokenizers
    import torch
    import transformers

    text = [path.read_text(encoding="utf-8") for path in sorted(FIXTURES.iterdir())]
    if kind == "bert":
        split = tokenizers.pre_tokenizers.BertPreTokenizer().pre_tokenize_str
        spaced = tokenizers.normalizers.BertNormalizer().normalize_str(" ".join(text))
        letters = "abcdefghijklmnopqrstuvwxyz0123456789,:;?!"
        pieces = {word[:6] for word, _ in split(spaced)} | {*letters, *(f"##{c}" for c in letters)}
        names = {"pad": "[PAD]", "unk": "[UNK]", "cls": "[CLS]", "sep": "[SEP]", "mask": "[MASK]"}
        vocab = {token: i for i, token in enumerate([*names.values(), *sorted(pieces)])}
        backend = tokenizers.BertWordPieceTokenizer(vocab)
    else:
        names = {"cls": "<s>", "pad": "<pad>", "sep": "</s>", "unk": "<unk>", "mask": "<mask>"}
        backend = tokenizers.ByteLevelBPETokenizer()
        backend.train_from_iterator(text, 900, special_tokens=list(names.values()))
    tokenizer = transformers.PreTrainedTokenizerFast(
        tokenizer_object=tokenizers.Tokenizer.from_str(backend.to_str()),
        **{f"{name}_token": token for name, token in names.items()},
    )
    config = transformers.AutoConfig.for_model(
        kind,
        vocab_size=len(tokenizer),
        hidden_size=16,
        num_hidden_layers=2,
        num_attention_heads=2,
        intermediate_size=32,
        max_position_embeddings=514,
        initializer_range=0.2,
        pad_token_id=tokenizer.pad_token_id,
        **({"type_vocab_size": 1} if kind == "roberta" else {}),
    )
    torch.manual_seed(seed)
    transformers.AutoModelForMaskedLM.from_config(config).save_pretrained(folder)
    tokenizer.save_pretrained(folder)
    return str(folder)


@pytest.fixture(scope="session")
def encoders(tmp_path_factory):
    kinds = ("bert", "roberta", "modernbert")
    return {kind: save_encoder(tmp_path_factory.mktemp(kind), kind) for kind in kinds}


@pytest.fixture(scope="session")
def encoder(encoders):
    return encoders["bert"]


@pytest.fixture(scope="session")
def subwords(encoder, tmp_path_factory):
    from qfsum_plugin.extraction.subwords import Subwords
    from qfsum_plugin.modules.pretrained import EncoderSource

    return Subwords.load(EncoderSource(encoder).folder(tmp_path_factory.mktemp("subwords")))


@pytest.fixture(scope="session")
def settings_for(encoder):
    def as_json(config="", **settings):
        sizes = {} if config == "lcsts_pretrain" else SMALL_SENTENCE_LAYERS
        return json.dumps({"encoder": encoder, "precision": "fp32", **sizes, **settings})

    return as_json


@pytest.fixture(scope="session")
def train(settings_for, tmp_path_factory):
    """Runs a shipped config as `allennlp train` does, and returns the run's folder."""
    from allennlp.commands.train import train_model
    from allennlp.common import Params

    import qfsum_plugin.components  # noqa: F401

    def run(config, folder=None, recover=False, overrides="", **settings):
        folder = folder or tmp_path_factory.mktemp(config)
        variables = {"QFSUM_SETTINGS": settings_for(config, **settings)}
        path = ROOT / "training_configs" / f"{config}.jsonnet"
        params = Params.from_file(path, overrides, variables)
        # Training adds a handler that would log into later tests' standard output.
        with mock.patch.object(logging.getLogger(), "handlers", []):
            train_model(params, folder, recover, include_package=["qfsum_plugin"])
        return folder

    return run


@pytest.fixture(scope="session")
def dtm_run(train):
    return train("dtm_title")


@pytest.fixture(scope="session")
def gtm_run(train):
    return train("gtm_title")


@pytest.fixture(scope="session")
def bundled():
    from qfsum_plugin import Summarizer

    return Summarizer.load()


@pytest.fixture
def qfsum(capfd):
    """Runs the command, and returns its exit code, output and errors."""
    from qfsum_plugin.cli.main import main

    def run(*arguments):
        capfd.readouterr()
        code = main(
            [os.fspath(each) if isinstance(each, Path) else str(each) for each in arguments]
        )
        return code, *capfd.readouterr()

    return run


def read_jsonl(path):
    return [json.loads(line) for line in Path(path).read_text(encoding="utf-8").splitlines()]


def write_jsonl(path, records):
    path.write_text("".join(json.dumps(record) + "\n" for record in records), encoding="utf-8")
    return path
