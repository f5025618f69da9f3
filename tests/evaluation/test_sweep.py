"""`qfsum sweep` and `plot lambda`."""

import json
import os
import subprocess
import sys
from pathlib import Path

import pytest
from conftest import FIXTURES, ROOT
from matplotlib.figure import Figure

from qfsum_plugin.evaluation.plots import draw_gains

DTM, GTM, BASIC = (
    ROOT / "training_configs" / f"{name}.jsonnet" for name in ("dtm_title", "gtm_title", "basic")
)


@pytest.fixture(autouse=True)
def small_model(settings_for, monkeypatch):
    monkeypatch.setenv("QFSUM_SETTINGS", settings_for())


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
