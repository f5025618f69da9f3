"""A run does what was asked, on the data that was named, and survives being stopped."""

import json
import shlex

import pytest
from allennlp.common import Params
from allennlp.common.checks import ConfigurationError
from allennlp.training import GradientDescentTrainer
from conftest import FIXTURES, ROOT, allennlp_command, read_jsonl, write_jsonl

import qfsum_plugin.components  # noqa: F401
from qfsum_plugin import QfsumError, Summarizer
from qfsum_plugin.modules.stored import archived_weights

NEWS = read_jsonl(FIXTURES / "news.train.jsonl")
OTHER_NEWS = read_jsonl(FIXTURES / "news.val.jsonl")
CONFIGS = ROOT / "training_configs"


@pytest.fixture
def own_config(tmp_path):
    def read(body, overrides="", **variables):
        path = tmp_path / "own.jsonnet"
        path.write_text(f"local qfsum = import '{CONFIGS}/qfsum.libsonnet';\nqfsum.{body}")
        return Params.from_file(path, overrides, variables).as_dict(quiet=True)

    return read


@pytest.mark.parametrize(
    ("body", "options", "validation"),
    [
        ("extractor({})", {}, "fixtures/news.val.jsonl"),
        ("pretraining(qfsum.lcsts)", {}, "fixtures/lcsts.val.txt"),
        ("extractor({train: 'a.jsonl'})", {}, None),
        ("extractor({train: ['a.jsonl', 'b.jsonl']})", {}, None),
        ("extractor({train: 'fixtures/mine.jsonl'})", {}, None),
        ("pretraining(qfsum.lcsts {train: 'a.txt'})", {}, None),
        ("extractor({}) {train_data_path: 'a.jsonl'}", {}, None),
        ("extractor({})", {"overrides": '{"train_data_path": "a.jsonl"}'}, None),
        ("extractor({})", {"overrides": {"train_data_path": "a.jsonl"}}, None),
        ("extractor({})", {"QFSUM_TRAIN": "a.jsonl"}, None),
        ("extractor({})", {"QFSUM_SETTINGS": '{"train": "a.jsonl"}'}, None),
        ("extractor({validation: 'fixtures/v.csv'})", {"QFSUM_TRAIN": "a.csv"}, "fixtures/v.csv"),
    ],
)
def test_only_the_samples_are_validated_on_the_samples(own_config, body, options, validation):
    data = own_config(body, **options).get("validation_data_path")
    assert data == ({"path": validation} if validation else {"held_out": True})


@pytest.mark.parametrize(
    ("body", "name"),
    [
        ("extractor({teacher: 'stage1.tar.gz'})", "teacher"),
        ("extractor({teacher_weight: 0.3})", "teacher_weight"),
        ("extractor({generated_queries: {}})", "generated_queries"),
        ("extractor({masking: 'token'})", "masking"),
        ("extractor({train: 'a.jsonl', max_validation_records: 5})", "max_validation_records"),
        ("extractor({hold_out: false})", "hold_out"),
        ("pretraining(qfsum.lcsts {pool_tokens: true})", "pool_tokens"),
        ("pretraining({min_word_count: 2})", "min_word_count"),
        ("pretraining({masking: 'token', geometric_p: 0.5})", "geometric_p"),
    ],
)
def test_a_setting_that_would_do_nothing_is_refused(own_config, body, name):
    with pytest.raises(ConfigurationError, match=rf"^'{name}' would do nothing: [^\n]+$"):
        own_config(body)


def test_a_mistake_in_a_config_gives_its_line(own_config):
    with pytest.raises(ConfigurationError, match=r"extracter \(.*own.jsonnet:2:"):
        own_config("extracter({})")


def test_validation_on_the_training_data_is_refused_and_an_overlap_counted(train, tmp_path):
    renamed = write_jsonl(tmp_path / "copy.jsonl", [each | {"id": 0} for each in NEWS[::-1]])
    with pytest.raises(QfsumError, match="8 of the 8 validation records"):
        train("basic", validation=str(renamed))
    mixed = write_jsonl(tmp_path / "mixed.jsonl", [NEWS[3], *OTHER_NEWS])
    log = (train("basic", validation=str(mixed)) / "out.log").read_text()
    assert "1 of the 3 validation records" in log


def test_titles_that_match_few_records_are_counted_on_every_run(train, tmp_path):
    titles = write_jsonl(tmp_path / "titles.jsonl", [{"id": NEWS[0]["id"], "title": "Rain"}])
    for _ in range(2):
        run = train("basic", titles=str(titles), validation=None, max_train_records=7)
        assert "has a row for only 1 of the 7 records" in (run / "out.log").read_text()


def interrupt_epoch(patch, stop):
    train_epoch = GradientDescentTrainer._train_epoch

    def interrupted(trainer, epoch):
        if epoch == stop:
            raise KeyboardInterrupt
        return train_epoch(trainer, epoch)

    patch.setattr(GradientDescentTrainer, "_train_epoch", interrupted)


@pytest.mark.parametrize(("epoch", "has_model"), [(1, False), (2, False), (3, True)])
def test_ctrl_c_leaves_a_working_model_or_none_and_the_line_that_recovers(
    dtm_run, settings_for, tmp_path, monkeypatch, capsys, epoch, has_model
):
    monkeypatch.setenv("QFSUM_SETTINGS", settings_for())
    folder = tmp_path / "r[1]"
    archive = folder / "model.tar.gz"
    with monkeypatch.context() as patch, pytest.raises(SystemExit, match="130"):
        interrupt_epoch(patch, epoch)
        allennlp_command("train", CONFIGS / "dtm_title.jsonnet", "-s", folder)
    assert archive.exists() == has_model
    assert not has_model or Summarizer.load(archive).summarize("Rain fell.").summary == "Rain fell."

    (folder / "metrics_epoch_0.json").unlink()
    allennlp_command(*shlex.split(capsys.readouterr().err.splitlines()[-1])[1:])
    assert not (folder / "metrics_epoch_0.json").exists()  # It went on, and did not start again.
    assert len(list(folder.glob("model_state_*"))) == 1
    expected = archived_weights(dtm_run / "model.tar.gz")
    assert all(value.equal(expected[key]) for key, value in archived_weights(archive).items())
    assert Summarizer.load(archive).summarize("Rain fell.").summary == "Rain fell."


@pytest.mark.parametrize("changed", ["train", "validation"])
def test_recovery_refuses_changed_data(train, tmp_path, monkeypatch, changed):
    records = {"train": NEWS, "validation": OTHER_NEWS}
    paths = {k: str(write_jsonl(tmp_path / f"{k}.jsonl", v)) for k, v in records.items()}
    with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
        interrupt_epoch(patch, 1)
        train("basic", tmp_path / "run", **paths)
    write_jsonl(tmp_path / f"{changed}.jsonl", records[changed][::-1])
    with pytest.raises(QfsumError, match=f"{changed}.jsonl.* has changed"):
        train("basic", tmp_path / "run", recover=True, **paths)
    write_jsonl(tmp_path / f"{changed}.jsonl", records[changed])
    train("basic", tmp_path / "run", recover=True, **paths)
    assert json.loads((tmp_path / "run" / "metrics.json").read_text())["epoch"] == 3
