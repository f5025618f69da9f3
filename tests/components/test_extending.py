"""Runs the examples of docs/extending.md as they are written, on a tiny encoder."""

import json
import re
import sys

import pytest
import torch
from allennlp.models import Model, load_archive
from allennlp.predictors import Predictor
from conftest import FIXTURES, ROOT, allennlp_command, read_jsonl, repacked, write_jsonl

from qfsum_plugin import QfsumError, Summarizer
from qfsum_plugin.components.model import ExtractorModel
from qfsum_plugin.modules.stored import archived_weights

PAGE = (ROOT / "docs" / "extending.md").read_text(encoding="utf-8")
TEXT = "Rain fell all day. The ferry took 40 people. Nobody was hurt."


def blocks(language):
    return re.findall(rf"```{language}\n(.*?)```", PAGE, re.DOTALL)


@pytest.fixture(scope="module")
def examples(encoder):
    tiny = (b.replace("sentence-transformers/all-MiniLM-L6-v2", encoder) for b in blocks("json"))
    parsed = [json.loads(block.replace("384", "16")) for block in tiny]
    return dict(zip(("plain", "parts", "masking"), parsed, strict=True))


@pytest.fixture(scope="module")
def plain(examples, train_config):
    """Trains the plain config, with overrides."""
    exec("\n".join(blocks("python")), {"__name__": "my_parts"})
    return lambda **overrides: train_config(examples["plain"], overrides)


@pytest.fixture(scope="module")
def plain_run(plain):
    return plain()


def salience(run):
    return [each.salience for each in Summarizer.load(run).summarize(TEXT).sentences]


def test_a_plain_config_gives_an_archive_that_predicts(plain_run, tmp_path):
    data, output = FIXTURES / "news.test.jsonl", tmp_path / "out.jsonl"
    allennlp_command("predict", plain_run / "model.tar.gz", data, "--output-file", output)
    assert [sum(s["selected"] for s in each["sentences"]) for each in read_jsonl(output)] == [3] * 3


def test_a_plain_config_passes_allennlps_checks_with_every_head(plain, encoders):
    tokens = {"model.objective.tokens": 1, "model.architecture.token_head": True}
    assert salience(plain(**tokens, **{"model.encoder": encoders["modernbert"]}))
    run = plain(dataset_reader={"type": "qfsum_masked_text"}, **{"model.type": "qfsum_masked_lm"})
    assert json.loads((run / "metrics.json").read_text())["training_loss"] > 0


def test_a_model_goes_on_from_an_archive(plain, plain_run):
    model = {"type": "from_archive", "archive_file": str(plain_run / "model.tar.gz")}
    assert salience(plain(model=model, **{"trainer.optimizer.lr": 0})) == salience(plain_run)


def test_swapped_parts_train_and_export(plain, plain_run, examples, encoder, qfsum, tmp_path):
    run = plain(**{f"model.{key}": value for key, value in examples["parts"].items()})
    frozen, trained = (archived_weights(each / "model.tar.gz") for each in (run, plain_run))
    model = load_archive(run / "model.tar.gz").model
    original = model.source.build(model.source.folder(tmp_path), model.subwords, True).state_dict()
    for weights, is_kept in ((frozen, True), (trained, False)):
        kept = (weights[f"network.encoder.transformer.{k}"].equal(v) for k, v in original.items())
        assert all(kept) == is_kept
    # The LSTM's two directions give 256 inputs. torch's own range would be 1 / 16.
    assert frozen["network.heads.weight"].abs().max() == pytest.approx((6 / 258) ** 0.5, abs=0.01)
    assert qfsum("export", run, tmp_path / "export")[::2] == (0, "")
    assert salience(tmp_path / "export") == pytest.approx(salience(run), abs=0.01)


def test_a_sentence_encoder_never_sees_padding_or_another_document(plain, qfsum, tmp_path):
    layers = {"type": "pytorch_transformer", "input_dim": 16, "num_layers": 1}
    run = plain(**{"model.sentence_encoder": layers})
    short, _ = Summarizer.load(run).summarize_many([TEXT, f"{TEXT} " * 3])
    assert [each.salience for each in short.sentences] == pytest.approx(salience(run), abs=1e-5)
    code, _, errors = qfsum("export", run, tmp_path / "export")
    assert code == 0 or "'sentence_encoder' cannot be exported" in errors


def test_a_new_loss_trains_and_exports(plain, plain_run, qfsum, tmp_path):
    run = plain(**{"model.type": "sparse_extractor", "model.sparsity": 100})
    assert sum(salience(run)) < sum(salience(plain_run))
    assert qfsum("export", run, tmp_path / "export")[0] == 0


def test_a_new_reader_trains_and_predicts(plain, tmp_path):
    data, output = tmp_path / "news.txt", tmp_path / "out.jsonl"
    data.write_text(f"Ferry takes 40\n{TEXT}\n\nSnow\nSnow came. It stayed.")
    run = plain(dataset_reader={"type": "headline_first"}, train_data_path=str(data))
    options = "--use-dataset-reader", "--output-file", output
    allennlp_command("predict", run / "model.tar.gz", data, *options)
    assert [each["summary"] for each in read_jsonl(output)] == [TEXT, "Snow came. It stayed."]
    reader = load_archive(run / "model.tar.gz").dataset_reader
    assert reader.open(data)[0].salience.tolist() == [0, 1, 0]
    reader.read_records = lambda path: [{"document": TEXT, "summary": "Rain fell."}]
    assert reader.open(data)[0].salience.tolist() == [1, 0, 0]  # Not the cached one.


def test_a_new_head_trains_in_both_stages_and_is_in_the_output(plain, train, qfsum, tmp_path):
    run = train("dtm_title", model="figure_extractor")
    result = Predictor.from_path(run / "model.tar.gz").predict_json({"document": TEXT})
    assert len(result["has_figure"]) == 3
    assert Summarizer.load(run).summarize(TEXT).extras == {"has_figure": result["has_figure"]}
    first, last = (archived_weights(run / name) for name in ("stage1.tar.gz", "model.tar.gz"))
    assert not first["figure_head.weight"].equal(last["figure_head.weight"])
    assert "holds the network alone" in qfsum("export", run, tmp_path / "export")[2]


@Model.register("prefers_the_end")
class PrefersTheEnd(ExtractorModel):
    def forward(self, documents):
        output = super().forward(documents)
        positions = torch.cat([torch.arange(len(each.units)) for each in documents])
        return output | {"logits": 0 * output["logits"] + positions[:, None]}

    def make_output_human_readable(self, output_dict):
        output = super().make_output_human_readable(output_dict)
        return output | {"shouted": [str(each).upper() for each in output["prediction"]]}


def with_type(name):
    def change(data):
        config = json.loads(data)
        return json.dumps(config | {"model": config["model"] | {"type": name}}).encode()

    return change


def test_every_prediction_obeys_a_subclass(plain_run, tmp_path):
    change = with_type("prefers_the_end")
    archive = repacked(plain_run / "model.tar.gz", tmp_path, "config.json", change)
    predictor = Predictor.from_path(archive, num_sentences=1)
    good, bad = predictor.predict_batch_json([{"document": TEXT}, {"document": TEXT, "ratio": 9}])
    assert (good["summary"], good["shouted"]) == ("Nobody was hurt.", "NOBODY WAS HURT.")
    assert "'ratio'" in bad["error"]
    summarizer = Summarizer.load(archive)
    assert summarizer.summarize_together([TEXT], num_sentences=1).summary == "Nobody was hurt."
    with pytest.raises(QfsumError, match="relevance head was not trained"):
        summarizer.summarize(TEXT, "who?", focus=1)


@pytest.mark.parametrize("name", ["listed", "included"])
def test_the_verbs_load_plugins_for_an_archive_only(plain_run, qfsum, tmp_path, monkeypatch, name):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(sys, "path", sys.path.copy())
    (tmp_path / f"{name}.py").write_text(
        "from qfsum_plugin.components.model import ExtractorModel, Model\n"
        f"Model.register('{name}')(type('Mine', (ExtractorModel,), {{}}))"
    )
    archive = repacked(plain_run / "model.tar.gz", tmp_path, "config.json", with_type(name))
    command = "summarize", FIXTURES / "article.txt", "--model", archive
    assert "--include-package" in qfsum(*command)[2]
    if name == "listed":
        (tmp_path / ".allennlp_plugins").write_text(name)
        assert qfsum(*command[:2])[0] == 0
        assert name not in sys.modules
        assert qfsum(*command)[0] == 0
    else:
        assert "cannot import" in qfsum(*command, "--include-package", "absent")[2]
        assert qfsum(*command, "--include-package", name)[0] == 0


@pytest.mark.parametrize("kind", ["bert", "roberta"])
def test_span_masking_feeds_allennlps_own_classifier(
    examples, train_config, encoders, tmp_path, kind
):
    config = json.dumps(examples["masking"]).replace(encoders["bert"], encoders[kind])
    records = [{"text": TEXT, "label": "wet"}, {"text": "Snow came late.", "label": "cold"}]
    data = str(write_jsonl(tmp_path / "a.jsonl", records))
    run = train_config(examples["plain"] | json.loads(config), {"train_data_path": data})
    archive = load_archive(run / "model.tar.gz")
    instance, _ = archive.dataset_reader.read(data)
    output = archive.model.forward_on_instance(instance)
    assert output["label"] in ("wet", "cold")
    assert output["tokens"][0] == ("[CLS]" if kind == "bert" else "<s>")
    draws = {str(instance.as_tensor_dict()["tokens"]["tokens"]["token_ids"]) for _ in range(9)}
    assert len(draws) > 1
