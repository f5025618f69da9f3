import importlib.metadata
import importlib.util
import pkgutil
import subprocess
import sys

import pytest
import torch
from allennlp.common import Params, plugins
from allennlp.data import Vocabulary
from allennlp.data.token_indexers import PretrainedTransformerIndexer
from allennlp.data.tokenizers import PretrainedTransformerTokenizer
from allennlp.training.optimizers import Optimizer
from conftest import ROOT

from qfsum_plugin import QfsumError, Summarizer
from qfsum_plugin.extras import require_training

ARCHIVE = ROOT / "tests" / "stored" / "v1" / "model.tar.gz"


def python(code):
    return subprocess.check_output([sys.executable, "-c", code], text=True).strip()


def test_the_hook_sleeps_until_allennlp_is_imported():
    assert python("import sys; print([m for m in sys.modules if m.startswith('qfsum')])") == (
        "['qfsum_compat']"
    )


def test_both_start_up_files_install_one_hook():
    exec((ROOT / "qfsum_compat.pth").read_text())
    pkgutil.resolve_name((ROOT / "qfsum_compat.start").read_text().strip())()
    assert [type(finder).__name__ for finder in sys.meta_path].count("AllenNlpFinder") == 1


def test_one_missing_library_gives_the_lines_to_type(monkeypatch):
    require_training()
    installed = importlib.metadata.distributions
    monkeypatch.setattr(
        importlib.metadata,
        "distributions",
        lambda name: [] if name == "lmdb" else installed(name=name),
    )
    require_training("pyarrow")
    with pytest.raises(QfsumError, match=r'(?s)install "qfsum\[train\]".*--no-deps allennlp=='):
        require_training()


def test_the_allennlp_command_names_an_incomplete_install():
    code = (
        "import sys; sys.modules['cached_path'] = None; sys.argv = ['bin/allennlp', 'train'];"
        "from allennlp.__main__ import run"
    )
    errors = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True).stderr
    assert errors.startswith("error: this needs")
    assert "--no-deps allennlp==2.10.1 allennlp-models==2.10.1 cached-path" in errors


@pytest.mark.parametrize(
    "error",
    [
        MemoryError(),
        torch.OutOfMemoryError("CUDA out of memory"),
        RuntimeError("DefaultCPUAllocator: can't allocate memory"),
        TypeError("load() got an unexpected keyword argument"),
    ],
)
def test_a_sound_archive_is_never_called_damaged(monkeypatch, error):
    def load(*_, **__):
        raise error

    monkeypatch.setattr(torch, "load", load)
    with pytest.raises(type(error)):
        Summarizer.load(ARCHIVE)


def test_weights_of_another_shape_are_named():
    from allennlp.models import load_archive

    import qfsum_plugin.components  # noqa: F401

    with pytest.raises(QfsumError, match="do not fit the model"):
        load_archive(ARCHIVE, overrides={"model.architecture.feedforward": 7})


def test_the_plugins_file_registers_everything_without_allennlp_models_at_large():
    code = (
        "import sys; from allennlp.common.plugins import import_plugins; import_plugins();"
        "from allennlp.models import Model; print(Model.by_name('qfsum_extractor').__name__,"
        "'allennlp_models.rc' in sys.modules)"
    )
    assert python(code) == "ExtractorModel False"


def test_no_other_library_sees_a_stand_in():
    import huggingface_hub
    import transformers

    plugins.import_plugins()  # Imports every module of AllenNLP.
    assert not hasattr(transformers, "AdamW")
    assert not hasattr(huggingface_hub, "HfFolder")
    for name in ("torchvision", "fairscale"):
        assert name not in sys.modules or sys.modules[name].__file__


@pytest.mark.skipif(importlib.util.find_spec("fairscale") is not None, reason="it is installed")
def test_using_a_missing_library_says_so():
    from allennlp.nn.checkpoint.fairscale_checkpoint_wrapper import FairScaleCheckpointWrapper

    with pytest.raises(ImportError, match="missing"):
        FairScaleCheckpointWrapper().wrap_module(torch.nn.Linear(1, 1))


def test_huggingface_adamw_steps():
    weight = torch.nn.Parameter(torch.ones(1))
    params = Params({"type": "huggingface_adamw", "lr": 0.1})
    optimizer = Optimizer.from_params(params, model_parameters=[("weight", weight)])
    weight.sum().backward()
    optimizer.step()
    assert weight.item() == pytest.approx(0.9)


def test_allennlps_own_transformer_tokenizer_works(encoder, subwords):
    tokens = PretrainedTransformerTokenizer(encoder).tokenize("Rain fell")
    assert [token.text for token in tokens] == ["[CLS]", "rain", "fell", "[SEP]"]
    ids = PretrainedTransformerIndexer(encoder).tokens_to_indices(tokens, Vocabulary())["token_ids"]
    assert ids[1:3] == subwords.encode(["rain fell"])[0]
