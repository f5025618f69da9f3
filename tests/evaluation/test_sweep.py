"""`qfsum sweep` and `plot lambda`."""

import json
import os
import subprocess
import sys
from pathlib import Path
from types import SimpleNamespace
from unittest import mock

import pytest
from conftest import FIXTURES, ROOT, allennlp_command
from matplotlib.figure import Figure

from qfsum_plugin.archives import read_config
from qfsum_plugin.evaluation.plots import draw_gains, draw_trade

DTM, GTM, BASIC = (
    ROOT / "training_configs" / f"{name}.jsonnet" for name in ("dtm_title", "gtm_title", "basic")
)


@pytest.fixture(autouse=True)
def small_model(settings_for, monkeypatch):
    monkeypatch.setenv("QFSUM_SETTINGS", settings_for())


@pytest.fixture(autouse=True)
def without_starting_python(monkeypatch):
    """The test that runs `qfsum` as a program still trains in a process of its own."""

    def call(command, env):
        with mock.patch.dict(os.environ, env):
            allennlp_command(*(each for each in command[3:] if "--include-package" not in each))

    monkeypatch.setattr("qfsum_plugin.evaluation.sweeps.subprocess", SimpleNamespace(call=call))


@pytest.fixture
def sweep(train, tmp_path):
    """A sweep that has finished λ = 0.3."""
    train("dtm_title", tmp_path / "sweep" / "lambda_0.3", teacher_weight=0.3)
    return tmp_path / "sweep"


def test_a_sweep_trains_one_teacher_and_its_figure_draws(qfsum, train, tmp_path):
    code, output, _ = qfsum("sweep", DTM, tmp_path, "--weights", 0.5, 0)
    assert code == 0
    assert "--against lambda_0 " in output
    runs = [tmp_path / "lambda_0.5", tmp_path / "lambda_0"]
    assert [len(list(run.glob("metrics_epoch_*"))) for run in runs] == [4, 2]
    assert len({(run / "stage1.tar.gz").read_bytes() for run in runs}) == 1

    other, scores = train("gtm_title", teacher_weight=0.1), tmp_path / "scores.json"
    data = FIXTURES / "news.test.jsonl"
    qfsum("compare", data, *runs, other, "--against", "lambda_0", "--save", scores)
    qfsum("plot", "lambda", scores, tmp_path / "lambda.svg")
    figure = (tmp_path / "lambda.svg").read_text()
    assert "gain over lambda_0" in figure
    assert figure.count('id="xtick_') == 2


def test_each_seed_has_one_teacher_and_the_seeds_pool(qfsum, settings_for, tmp_path, monkeypatch):
    output = qfsum("sweep", DTM, tmp_path, "--weights", 0.5, 0, "--seeds", 1, 2)[1]
    assert f"{tmp_path}/seed_*/lambda_* --against lambda_0 " in output
    runs = sorted(tmp_path.glob("seed_*/lambda_*"))
    assert [read_config(run)["pytorch_seed"] for run in runs] == [1, 1, 2, 2]
    first, second, third, fourth = ((run / "stage1.tar.gz").read_bytes() for run in runs)
    assert first == second != third == fourth

    scores, data = tmp_path / "news.json", FIXTURES / "news.test.jsonl"
    qfsum("compare", data, *runs, "--baselines", "lead", "--save", scores)
    assert json.loads(scores.read_text())["lambda_0.5"]["seeds"] == 2
    qfsum("plot", "trade", scores, scores, tmp_path / "trade.svg")
    assert (tmp_path / "trade.svg").read_text().count("λ = 0.5") == 2

    monkeypatch.setenv("QFSUM_SETTINGS", settings_for(passes=3))
    assert "other data or" in qfsum("sweep", DTM, tmp_path, "--weights", 0, "--seeds", 3)[2]


def test_a_new_weight_reuses_the_folders_teacher(sweep):
    # As from a shell, where the variables that other tests leave empty are not set at all.
    shell = {name: value for name, value in os.environ.items() if value}
    command = [Path(sys.executable).with_name("qfsum"), "sweep", DTM, sweep, "--weights", "0.6"]
    assert "--against lambda_0.3 " in subprocess.check_output(command, env=shell, text=True)
    assert len(list(sweep.glob("lambda_0.6/metrics_epoch_*"))) == 2


def test_a_run_that_was_training_the_teacher_resumes(qfsum, sweep, train):
    folder = train("dtm_title", sweep / "lambda_0.6", teacher_weight=0.6)
    (folder / "model.tar.gz").unlink()
    assert qfsum("sweep", DTM, sweep, "--weights", 0.3, 0.6)[0] == 0
    assert (folder / "model.tar.gz").exists()


def test_runs_that_could_not_be_compared_are_refused_before_training(
    qfsum, sweep, gtm_run, settings_for, monkeypatch, tmp_path
):
    def error(config, *weights):
        return qfsum("sweep", config, sweep, "--weights", 0.3, *weights)[2]

    assert error(DTM) == ""
    assert "other data or settings" in error(GTM)
    assert "has no teacher" in error(BASIC)
    assert "below 1, not 1" in error(DTM, 0.5, 1)
    assert "must take its 'teacher_weight'" in error(sweep / "lambda_0.3" / "config.json", 0.5)
    monkeypatch.setenv("QFSUM_TEACHER", str(gtm_run / "model.tar.gz"))
    assert "another teacher" in error(DTM)
    monkeypatch.setenv("QFSUM_SETTINGS", settings_for(seed=1))
    assert "other data or settings" in error(DTM)
    monkeypatch.setenv("QFSUM_SETTINGS", settings_for(sead=1))
    assert "unknown settings: sead" in error(DTM)
    assert [path.name for path in sweep.iterdir()] == ["lambda_0.3"]


def scored(weight, recipe, gain):
    figures = {"teacher_weight": weight, "recipe": recipe}
    for order in "12L":
        figures[f"rouge{order}_difference"] = gain
        figures[f"rouge{order}_difference_interval"] = [gain - 1, gain + 2]
    return figures


def test_the_figure_shows_one_sweeps_gains_in_order(qfsum, tmp_path):
    report = {
        "high": scored(0.6, "dtm", -3),
        "guided": scored(0.1, "gtm", 9),
        "none": {"teacher_weight": 0, "recipe": "dtm"},
        "low": scored(0.3, "dtm", 2),
    }
    scores = tmp_path / "scores.json"
    scores.write_text(json.dumps(report))
    axes = Figure().subplots()
    draw_gains(axes, scores)
    line, _, (bars,) = axes.containers[1]
    assert line.get_xydata().tolist() == [[0, 0], [0.3, 2], [0.6, -3]]
    assert [bar[:, 1].tolist() for bar in bars.get_segments()] == [[0, 0], [1, 4], [-4, -1]]

    scores.write_text(json.dumps(report | {"more": scored(0.2, "gtm", 1)}))
    error = qfsum("plot", "lambda", scores, tmp_path / "a.png")[2]
    assert "several sweeps (high, none, low; guided, more)" in error


def test_the_trade_puts_the_query_across_and_the_summary_up(tmp_path):
    def run(weight, summary, query):
        figures = {"teacher_weight": weight, "rouge1": summary, "query_rouge1": query}
        return figures | {
            "rouge1_interval": [summary - 1, summary + 2],
            "query_rouge1_interval": [query - 3, query + 4],
        }

    gains = {"rouge1_difference": -2, "query_rouge1_difference": 10}
    scores = tmp_path / "scores.json"
    scores.write_text(json.dumps({"high": run(0.3, 42, 30) | gains, "none": run(0, 44, 20)}))
    plain, paired = Figure().subplots(1, 2)
    draw_trade(plain, scores)
    line, _, (across, up) = plain.containers[0]
    assert line.get_xydata().tolist() == [[20, 44], [30, 42]]
    assert across.get_segments()[1].tolist() == [[27, 42], [34, 42]]
    assert up.get_segments()[1].tolist() == [[30, 41], [30, 44]]
    draw_trade(paired, scores, gains=True)
    assert paired.containers[0][0].get_xydata().tolist() == [[0, 0], [10, -2]]
