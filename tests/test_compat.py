import importlib.util
import subprocess
import sys

import pytest
import torch
from allennlp.common import Params, plugins
from allennlp.data import Vocabulary
from allennlp.data.token_indexers import PretrainedTransformerIndexer
from allennlp.data.tokenizers import PretrainedTransformerTokenizer
from allennlp.training.optimizers import Optimizer


def python(code):
    return subprocess.check_output([sys.executable, "-c", code], text=True).strip()


def test_the_hook_sleeps_until_allennlp_is_imported():
    assert python("import sys; print([m for m in sys.modules if m.startswith('qfsum')])") == (
        "['qfsum_compat']"
    )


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
