"""A setting or an override takes effect, or is refused by name."""

import json

import pytest
from allennlp.common import Params
from allennlp.common.checks import ConfigurationError
from allennlp.models import load_archive
from conftest import FIXTURES, ROOT, allennlp_command, repacked

from qfsum_plugin import QfsumError, Summarizer
from qfsum_plugin.archives import read_config
from qfsum_plugin.modules.stored import archived_weights

V1 = ROOT / "tests" / "stored" / "v1" / "model.tar.gz"
BASIC = ROOT / "training_configs" / "basic.jsonnet"


def test_the_encoder_and_the_layout_are_shared_wherever_they_are_stated(train):
    overrides = {"model.encoder.layers": 1, "dataset_reader.layout.markers": 1}
    archive = load_archive(train("basic", overrides=overrides) / "model.tar.gz")
    assert len(archive.model.network.encoder.transformer.encoder.layer) == 1
    assert archive.model.network.markers == 1
    assert archive.validation_dataset_reader.prepare.layout.markers == 1


@pytest.mark.parametrize(
    ("overrides", "message"),
    [
        (
            {"model.layout.markers": 2, "validation_dataset_reader.layout.markers": 1},
            "'model.layout.markers' is 2, but 'validation_dataset_reader.layout.markers' is 1",
        ),
        ({"dataset_reader.encoder": "other"}, "'dataset_reader.encoder.name' is 'other'"),
        ({"model.architecture.pool_tokens": "false"}, "pool_tokens' must be true or false"),
        ({"model.layout.markers": True}, "'model.layout.markers' must be a whole number"),
        ({"model.layout": 3}, "expected an object"),
        ({"model.encoder.layer": 1}, "unknown setting 'model.encoder.layer'"),
        ({"model.encoder.layers": 0}, "'layers' must be 1 or more"),
        ({"dataset_reader.labels.graded": "0.5"}, "labels.graded' must be a number"),
        ({"dataset_reader.skip_bad_records": "false"}, "skip_bad_records to be a bool"),
        ({"model.pool_tokens": True}, "unexpected keyword argument 'pool_tokens'"),
        ({"modle.precision": "bf16"}, "unused keys.*modle.precision"),
        ({"model.objective.tokens": 1}, "needs 'architecture.token_head'"),
        ({"model.selection.has_relevance": True}, "follows from what is trained"),
        ({"model.sentence_encoder": {"type": "pass_through", "input_dim": 16}}, "its 'heads'"),
        (
            {
                "model.architecture": {},
                "model.sentence_encoder": {"type": "pass_through", "input_dim": 9},
            },
            "the encoder's width, 16, not 9",
        ),
    ],
)
def test_a_bad_setting_stops_the_command_with_its_name(
    settings_for, monkeypatch, tmp_path, overrides, message
):
    monkeypatch.setenv("QFSUM_SETTINGS", settings_for())
    with pytest.raises(SystemExit, match=f"^error: .*{message}"):
        allennlp_command("train", BASIC, "-s", tmp_path, "-o", json.dumps(overrides))


def test_a_config_holds_no_default_that_a_component_has():
    assert Params.from_file(BASIC).as_dict(quiet=True)["model"] == {
        "type": "qfsum_extractor",
        "encoder": {"dropout": 0},
        "layout": {"lexical": True},
        "architecture": {"pool_tokens": True},
        "metric": {"type": "qfsum_rouge"},
    }


@pytest.mark.parametrize("path", sorted(BASIC.parent.glob("paper/*")), ids=lambda path: path.stem)
def test_the_papers_configs_have_the_papers_numbers(path):
    data = {"QFSUM_TRAIN": "train.txt", "QFSUM_VALIDATION": "val.txt"}
    config = Params.from_file(path, ext_vars=data).as_dict(quiet=True)
    loader, schedule = config["data_loader"], config["trainer"]["learning_rate_scheduler"]
    updates, stretch = (100_000, 1000) if "lcsts" in path.stem else (50_000, 5000)
    assert "passes" not in loader
    assert (loader["max_updates"], loader["accumulation"]) == (updates, 2)
    assert loader["validations"] * stretch == updates
    assert (schedule["decay"], schedule["warmup"] * updates) == ("paper", 10_000)
    if path.stem != "lcsts_pretrain":
        assert not config["model"]["layout"]["whole_document"]
        assert "pool_tokens" not in config["model"].get("architecture", {})
        assert "graded" not in config["dataset_reader"]["labels"]


def test_a_trained_model_takes_overrides_that_can_work_and_refuses_the_rest(dtm_run):
    new = dtm_run / "model.tar.gz"
    overrides = {"model.layout.whole_document": False, "model.selection.num_sentences": 1}
    archive = load_archive(new, overrides=overrides)
    assert archive.model.selector.num_sentences == 1
    assert not archive.validation_dataset_reader.prepare.layout.whole_document
    for path, key in [
        (new, "model.encoder.layers"),
        (new, "dataset_reader.encoder.layers"),
        (V1, "model.encoder.layers"),
        (V1, "model.layout.query_tokens"),
    ]:
        with pytest.raises(QfsumError, match=f"'{key}' cannot be changed"):
            load_archive(path, overrides={key: 1})
    with pytest.raises(ConfigurationError, match="unused keys"):
        load_archive(new, overrides={"modle.selection.num_sentences": 1})


def test_a_whole_config_of_version_1_still_trains(train_config, encoder):
    config = json.loads(json.dumps(read_config(V1)).replace("tiny-encoder", encoder))
    weights = archived_weights(train_config(config) / "model.tar.gz")
    assert weights.keys() == archived_weights(V1).keys()


def test_an_archive_of_version_1_opens_even_if_its_sections_disagree(tmp_path):
    def disagree(data):
        config = json.loads(data)
        config["model"]["layout"]["window_tokens"] = 512
        return json.dumps(config).encode()

    text = (FIXTURES / "article.txt").read_text(encoding="utf-8")
    changed = Summarizer.load(repacked(V1, tmp_path, "config.json", disagree))
    assert changed.summarize(text) == Summarizer.load(V1).summarize(text)
