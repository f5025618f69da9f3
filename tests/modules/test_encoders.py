"""Every kind of encoder trains, predicts and exports, or is refused at the start."""

import json

import pytest
import torch
import transformers
from allennlp.models import load_archive
from conftest import ENCODER_KINDS, FIXTURES, repacked, save_encoder

from qfsum_plugin import QfsumError, Summarizer
from qfsum_plugin.extraction.subwords import Subwords
from qfsum_plugin.modules.encoder import Wanted
from qfsum_plugin.modules.fast_bert import fastest_encoder
from qfsum_plugin.modules.pretrained import EncoderSource
from qfsum_plugin.modules.sizes import Sizes
from qfsum_plugin.modules.stored import archived_weights, exported_weights

ARTICLE = (FIXTURES / "article.txt").read_text(encoding="utf-8")
SHORT_RUN = {"validation": None, "validations": 1, "min_updates": 2, "accumulation": 1}


def scores(model, document=ARTICLE):
    summary = Summarizer.load(model).summarize(document, "who pays?")
    return [score for s in summary.sentences for score in (s.salience, s.relevance)]


@pytest.mark.parametrize("kind", ENCODER_KINDS)
def test_it_trains_predicts_and_exports(train, encoders, qfsum, tmp_path, kind):
    settings = {"relevance_weight": 1, "token_weight": 0.1, "window_tokens": 200} | SHORT_RUN
    run = train("basic", encoder=encoders[kind], pool_tokens=True, **settings)
    data = "--data", FIXTURES / "news.test.jsonl"
    code, output, errors = qfsum("export", run / "model.tar.gz", tmp_path / "export", *data)
    assert (code, errors) == (0, "")
    assert "differ from the archive's" in output
    for document in (ARTICLE * (40 if kind == "bert" else 2), "Rain fell."):
        exported = scores(tmp_path / "export", document)
        assert exported == pytest.approx(scores(run, document), abs=0.03)
    assert "already exists" in qfsum("export", run / "model.tar.gz", tmp_path / "export")[2]


@pytest.mark.parametrize("kind", ["distilbert", "electra", "deberta-v2"])
def test_it_pretrains(train, encoders, kind):
    run = train("lcsts_pretrain", encoder=encoders[kind], word_tokens=5, **SHORT_RUN)
    assert json.loads((run / "metrics.json").read_text())["training_loss"] > 0


@pytest.mark.parametrize("kind", ENCODER_KINDS)
def test_packed_windows_give_what_transformers_gives(encoders, kind, tmp_path):
    source = EncoderSource(encoders[kind])
    transformer = source.build(source.folder(tmp_path), Subwords.load(tmp_path / "encoder"), True)
    encoder = fastest_encoder(transformer).eval()
    ids, wanted = torch.arange(10, 22), torch.tensor([0, 3, 5, 11])
    has_segments = kind in ("bert", "electra")
    lengths, counts = Sizes([5, 7], ids.device), Sizes([2, 2], ids.device)
    found = encoder(encoder.embed(ids), ids % 2, lengths, Wanted(wanted[:, None], counts))
    alone = [
        transformer(
            part[None],
            output_hidden_states=True,
            **({"token_type_ids": part[None] % 2} if has_segments else {}),
        )
        for part in ids.split([5, 7])
    ]
    last = torch.cat([each.last_hidden_state[0] for each in alone])
    before_last = torch.cat([each.hidden_states[1][0] for each in alone])
    torch.testing.assert_close(found.wanted, last[wanted], atol=1e-4, rtol=0)
    normalized = torch.nn.functional.layer_norm(before_last, [16])
    torch.testing.assert_close(found.tokens, normalized, atol=1e-4, rtol=0)


def test_a_token_head_of_version_1_still_reads_the_last_layer(train, encoders, tmp_path):
    def as_version_1(data):
        return json.dumps({"subwords": json.loads(data)["subwords"], "format_version": 1}).encode()

    overrides = {
        f"{section}.encoder": encoders["modernbert"]
        for section in ("dataset_reader", "validation_dataset_reader")
    }
    settings = {"encoder": encoders["modernbert"], "token_weight": 0.1} | SHORT_RUN
    new = train("basic", lexical=False, overrides=overrides, **settings) / "model.tar.gz"
    old = repacked(new, tmp_path, "encoder/qfsum.json", as_version_1)
    for path, reads_last in ((old, True), (new, False)):
        archive = load_archive(path)
        network = archive.model.network.eval()
        windows = archive.dataset_reader.text_to_instance("Rain fell.")[
            "documents"
        ].document.windows
        ids, _, roles = torch.tensor(windows.tokens).long()
        embedded = network.encoder.embed(ids) + network.roles(roles)
        last = network.encoder.transformer(inputs_embeds=embedded[None]).last_hidden_state
        expected = network.token_head(last).flatten()
        assert torch.allclose(network([windows]).tokens, expected, atol=1e-5) == reads_last


@pytest.mark.parametrize(
    ("kind", "reason"),
    [("gpt2", "not a masked-language model"), ("bart", "an encoder with a decoder")],
)
def test_an_encoder_that_cannot_work_is_refused_with_the_reason(train, tmp_path, kind, reason):
    transformers.AutoConfig.for_model(kind).save_pretrained(tmp_path)
    with pytest.raises(QfsumError, match=f"is not BERT-like: .*{reason}"):
        train("basic", encoder=str(tmp_path))


def test_an_encoder_that_needs_other_inputs_is_refused(train, tmp_path):
    with pytest.raises(QfsumError, match=r"is not BERT-like: it fails .*language"):
        train("basic", encoder=save_encoder(tmp_path, "xmod"))


def test_a_branched_export_agrees_and_training_goes_on_from_it(train, qfsum, tmp_path):
    encoder = save_encoder(tmp_path / "encoder", "xlm-roberta", num_hidden_layers=6)
    settings = {"generated_queries": {"copies": 1}} | SHORT_RUN
    run = train("bundled", encoder=encoder, head_learning_rate=0.01, **settings)
    export = tmp_path / "export"
    assert qfsum("export", run, export, "--data", FIXTURES / "news.test.jsonl")[::2] == (0, "")
    assert len(list(export.glob("*.onnx"))) == 4
    assert scores(export, ARTICLE * 3) == pytest.approx(scores(run, ARTICLE * 3), abs=0.03)

    exact, rounded = archived_weights(run / "model.tar.gz"), exported_weights(export)
    assert exact.keys() == rounded.keys()
    for key, value in exact.items():  # Weights have 7 bits.
        assert (
            value.float() - rounded[key].float()
        ).abs().max() <= value.float().abs().max() / 60, key
    rates = {"learning_rate": 0, "head_learning_rate": 0}
    further = train("bundled", encoder=str(export), **rates, **settings)
    assert scores(further) == pytest.approx(scores(export), abs=0.02)
