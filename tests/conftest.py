"""Tiny encoders built on the spot, so that no test needs the network."""

import argparse
import io
import json
import logging
import os
import tarfile
from pathlib import Path
from unittest import mock

import pytest

ROOT = Path(__file__).parent.parent
FIXTURES = ROOT / "fixtures"
SMALL_SENTENCE_LAYERS = {"sentence_feedforward": 32, "sentence_heads": 2}
ENCODER_KINDS = [
    "bert",
    "roberta",
    "xlm-roberta",
    "distilbert",
    "electra",
    "deberta-v2",
    "modernbert",
]
_OWN_OPTIONS = {
    "roberta": {"type_vocab_size": 1},
    "xlm-roberta": {"type_vocab_size": 1},
    "distilbert": {"hidden_dim": 32},
    "electra": {"embedding_size": 8},
    "deberta-v2": {
        "relative_attention": True,
        "position_buckets": 16,
        "pos_att_type": ["p2c", "c2p"],
        "position_biased_input": False,
    },
}


def pytest_runtest_setup(item):
    if item.get_closest_marker("gpu"):
        import torch

        if not torch.cuda.is_available():
            pytest.skip("no CUDA device")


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


def _tokenizer(kind):
    """WordPiece, SentencePiece or byte-level BPE, as the real encoder has."""
    import tokenizers

    text = [path.read_text(encoding="utf-8") for path in sorted(FIXTURES.iterdir())]
    split = tokenizers.pre_tokenizers.BertPreTokenizer().pre_tokenize_str
    spaced = tokenizers.normalizers.BertNormalizer().normalize_str(" ".join(text))
    words, letters = (
        {word[:6] for word, _ in split(spaced)},
        "abcdefghijklmnopqrstuvwxyz0123456789,:;?!",
    )
    names = {"cls": "<s>", "pad": "<pad>", "sep": "</s>", "unk": "<unk>", "mask": "<mask>"}
    if kind in ("bert", "distilbert", "electra"):
        pieces = words | {*letters, *(f"##{c}" for c in letters)}
        names = {"pad": "[PAD]", "unk": "[UNK]", "cls": "[CLS]", "sep": "[SEP]", "mask": "[MASK]"}
        vocab = {token: i for i, token in enumerate([*names.values(), *sorted(pieces)])}
        backend = tokenizers.BertWordPieceTokenizer(vocab)
    elif kind in ("xlm-roberta", "deberta-v2"):
        pieces = {f"▁{word}" if word.isascii() else word for word in words} | {*letters, *"▁.'-"}
        vocab = [(token, -1.0) for token in [*names.values(), *sorted(pieces)]]
        backend = tokenizers.Tokenizer(tokenizers.models.Unigram(vocab, unk_id=3))
        backend.normalizer = tokenizers.normalizers.Lowercase()
        backend.pre_tokenizer = tokenizers.pre_tokenizers.Metaspace()
    else:
        backend = tokenizers.ByteLevelBPETokenizer()
        backend.train_from_iterator(text, 900, special_tokens=list(names.values()))
    return tokenizers.Tokenizer.from_str(backend.to_str()), names


def save_encoder(folder, kind="bert", seed=0, **options):
    import torch
    import transformers

    backend, names = _tokenizer(kind)
    tokenizer = transformers.PreTrainedTokenizerFast(
        tokenizer_object=backend, **{f"{name}_token": token for name, token in names.items()}
    )
    common = {
        "vocab_size": len(tokenizer),
        "hidden_size": 16,
        "num_hidden_layers": 2,
        "num_attention_heads": 2,
        "intermediate_size": 32,
        "max_position_embeddings": 514,
        "initializer_range": 0.2,
        "pad_token_id": tokenizer.pad_token_id,
    }
    config = transformers.AutoConfig.for_model(
        kind, **common | _OWN_OPTIONS.get(kind, {}) | options
    )
    torch.manual_seed(seed)
    transformers.AutoModelForMaskedLM.from_config(config).save_pretrained(folder)
    tokenizer.save_pretrained(folder)
    return str(folder)


@pytest.fixture(scope="session")
def encoders(tmp_path_factory):
    class MadeOnDemand(dict):
        def __missing__(self, kind):
            return self.setdefault(kind, save_encoder(tmp_path_factory.mktemp(kind), kind))

    return MadeOnDemand()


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


def _train(path, folder, overrides, recover=False, **variables):
    from allennlp.commands.train import train_model
    from allennlp.common import Params

    import qfsum_plugin.components  # noqa: F401

    params = Params.from_file(path, overrides, variables)
    # Training adds a handler that would log into later tests' standard output.
    with mock.patch.object(logging.getLogger(), "handlers", []):
        train_model(params, folder, recover, include_package=["qfsum_plugin"])
    return folder


@pytest.fixture(scope="session")
def train(settings_for, tmp_path_factory):
    """Runs a shipped config as `allennlp train` does, and returns the run's folder."""

    def run(config, folder=None, recover=False, overrides="", **settings):
        folder = folder or tmp_path_factory.mktemp(Path(config).name)
        path = ROOT / "training_configs" / f"{config}.jsonnet"
        return _train(
            path, folder, overrides, recover, QFSUM_SETTINGS=settings_for(config, **settings)
        )

    return run


@pytest.fixture(scope="session")
def train_config(tmp_path_factory):
    """The same for a whole config."""

    def run(config, overrides=""):
        path = tmp_path_factory.mktemp("own") / "own.json"
        path.write_text(json.dumps(config))
        return _train(path, path.with_name("run"), overrides)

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


def allennlp_command(verb, *arguments):
    """Runs it in this process."""
    from allennlp.commands import Subcommand

    import qfsum_plugin.components  # noqa: F401

    parser = argparse.ArgumentParser()
    Subcommand.by_name(verb)().add_subparser(parser.add_subparsers())
    args = parser.parse_args([verb, *map(str, arguments)], argparse.Namespace(include_package=[]))
    with mock.patch.object(logging.getLogger(), "handlers", []):
        args.func(args)


def repacked(archive, folder, name, change):
    """A copy of `archive` in `folder`, with one file changed or added."""
    with tarfile.open(archive) as source:
        files = {m.name: source.extractfile(m).read() for m in source if m.isfile()}
    files[name] = change(files.get(name))
    with tarfile.open(folder / "model.tar.gz", "w:gz") as target:
        for each, data in files.items():
            member = tarfile.TarInfo(each)
            member.size = len(data)
            target.addfile(member, io.BytesIO(data))
    return folder / "model.tar.gz"


def read_jsonl(path):
    return [json.loads(line) for line in Path(path).read_text(encoding="utf-8").splitlines()]


def write_jsonl(path, records):
    path.write_text("".join(json.dumps(record) + "\n" for record in records), encoding="utf-8")
    return path
