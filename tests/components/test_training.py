import functools
import itertools
import json
import os
import subprocess
import sys

import numpy as np
import pytest
import torch
from allennlp.commands.evaluate import evaluate_from_archive
from allennlp.models import load_archive
from allennlp.training import TrainerCallback
from conftest import FIXTURES, ROOT, read_jsonl, write_jsonl

from qfsum_plugin import QfsumError, Summarizer
from qfsum_plugin.archives import read_config
from qfsum_plugin.components.loader import TokenBudgetLoader
from qfsum_plugin.components.optimization import StagewiseSchedule
from qfsum_plugin.components.readers import RecordReader
from qfsum_plugin.corpora.corpus import Corpus
from qfsum_plugin.evaluation.runs import recipe
from qfsum_plugin.modules.network import Extractor
from qfsum_plugin.modules.pretrained import EncoderSource
from qfsum_plugin.modules.stored import archived_weights
from qfsum_plugin.preparation.labels import Labeller

NEWS = read_jsonl(FIXTURES / "news.train.jsonl")
CONFIGS = sorted(path.stem for path in (ROOT / "training_configs").glob("*.jsonnet"))
CONFIGS += ["paper/dtm_title"]


def same_weights(first, second):
    return first.keys() == second.keys() and all(torch.equal(first[k], second[k]) for k in first)


def final_weights(run):
    return archived_weights(run / "model.tar.gz")


@pytest.mark.parametrize("config", CONFIGS)
def test_every_shipped_config_trains_and_evaluates(train, encoder, encoders, config):
    queries = {"generated_queries": {"topic_teacher": encoder}}
    settings = {
        "bundled": queries | {"characters_from": encoder},
        "bundled_relevance": queries
        | {
            "encoder": encoders["xlm-roberta"],
            "vocabulary_from": encoder,
            "teachers": ["similar_passage", {"type": "other_language", "model": encoder}],
            "query_source": "title",
        },
    }.get(config, {})
    run = train(config, **settings)
    data = "lcsts.val.txt" if config.startswith("lcsts") else "news.test.jsonl"
    metrics = evaluate_from_archive(run / "model.tar.gz", str(FIXTURES / data), batch_size=2)
    assert metrics["loss"] > 0
    assert config == "lcsts_pretrain" or 0 < metrics["rouge1"] < 100


@TrainerCallback.register("spy")
class Spy(TrainerCallback):
    """Records the weights after each epoch, and the teacher's scores in each training batch."""

    weights, taught = [], []

    def on_start(self, trainer, **_):
        Spy.weights, Spy.taught = [], []
        self.on_epoch(trainer)

    def on_epoch(self, trainer, **_):
        Spy.weights.append(
            {key: value.clone() for key, value in trainer.model.state_dict().items()}
        )

    def on_batch(self, trainer, batch_inputs, *_, is_training, **__):
        documents = [document for batch in batch_inputs for document in batch["documents"]]
        Spy.taught += [d for d in documents if is_training and d.teacher is not None]


def spied(strategy):
    return {"trainer.callbacks": [{"type": f"qfsum_{strategy}"}, {"type": "spy"}]}


def test_gtm_goes_on_from_the_best_of_stage_1(train):
    run = train("gtm_title", overrides=spied("gtm"), validation_metric="+loss")
    _, after_first_epoch, at_boundary, *_ = Spy.weights
    losses = [json.loads((run / f"metrics_epoch_{n}.json").read_text()) for n in (0, 1)]
    assert losses[0]["validation_loss"] > losses[1]["validation_loss"]  # So the first is "best".
    assert same_weights(at_boundary, after_first_epoch)
    assert same_weights(at_boundary, archived_weights(run / "stage1.tar.gz"))
    assert same_weights(final_weights(run), Spy.weights[3])


def test_dtm_restarts_and_its_teacher_is_fixed_and_asked_once(train, monkeypatch, tmp_path):
    monkeypatch.setenv("QFSUM_CACHE", str(tmp_path))
    forward, scored = Extractor.forward, []

    def counting(network, documents, *rest):
        scored.extend(documents if not network.training else [])
        return forward(network, documents, *rest)

    monkeypatch.setattr(Extractor, "forward", counting)
    run = train("dtm_title", overrides=spied("dtm"), validation=None, hold_out=False)
    assert len(scored) == len(NEWS)
    at_start, in_stage_1, at_boundary, *_ = Spy.weights
    assert same_weights(at_boundary, at_start)
    assert not same_weights(in_stage_1, at_start)
    assert same_weights(final_weights(run), Spy.weights[-1])

    results = Summarizer.load(run / "stage1.tar.gz").summarize_many(NEWS)
    expected = {result.id: [s.relevance for s in result.sentences] for result in results}
    assert len(Spy.taught) > 3 * len(NEWS)
    for document in Spy.taught:
        np.testing.assert_allclose(document.teacher, expected[document.record.id], atol=1e-5)


def test_a_given_teacher_skips_to_the_same_second_stage(train, dtm_run):
    run = train("dtm_title", teacher=str(dtm_run / "stage1.tar.gz"))
    assert len(list(run.glob("metrics_epoch_*"))) == 2
    assert same_weights(final_weights(run), final_weights(dtm_run))
    with pytest.raises(QfsumError, match="no trained relevance head"):
        train("dtm_title", teacher=str(dtm_run / "model.tar.gz"))
    with pytest.raises(QfsumError, match="must have this run's 'layout'"):
        train("gtm_shared_marker", teacher=str(dtm_run / "stage1.tar.gz"))


def test_dtm_without_its_teachers_term_is_basic(train, dtm_run):
    basic = final_weights(train("basic"))
    assert same_weights(final_weights(train("dtm_title", teacher_weight=0)), basic)
    assert not same_weights(final_weights(dtm_run), basic)


def test_a_shorter_first_stage_leaves_the_second_as_it_was(train):
    basic = train("basic", validations=3)
    dtm = train("dtm_title", validations=3, stage_1_share=0.25, teacher_weight=0)
    assert len(list(dtm.glob("metrics_epoch_*"))) == 1 + 3
    assert same_weights(final_weights(dtm), final_weights(basic))
    teacher = str(dtm / "stage1.tar.gz")
    taught = train("dtm_title", validations=3, stage_1_share=0.25, teacher=teacher)
    assert recipe(read_config(taught)) == recipe(read_config(dtm))
    with pytest.raises(QfsumError, match="must leave each stage some"):
        train("dtm_title", stage_1_share=0)
    with pytest.raises(QfsumError, match="is 2 for the callback, but 1 for"):
        train("dtm_title", overrides={"trainer.learning_rate_scheduler.stage_1_epochs": 1})


@pytest.mark.skipif(not torch.backends.mkl.is_available(), reason="oneDNN does the fp32 work")
@pytest.mark.parametrize(("precision", "expected"), [("fp32", False), ("bf16", True)])
def test_only_bf16_trains_with_onednn(train, monkeypatch, precision, expected):
    forward, seen = Extractor.forward, set()

    def watching(network, documents):
        seen.add(torch.backends.mkldnn.enabled)
        return forward(network, documents)

    monkeypatch.setattr(Extractor, "forward", watching)
    monkeypatch.setattr(torch.backends.mkldnn, "enabled", True)
    train("basic", precision=precision, overrides={"trainer.cuda_device": -1})
    assert seen == {expected}
    assert torch.backends.mkldnn.enabled


def test_stage_2_keeps_the_models_own_losses_and_sees_new_batches_in_extra_epochs(train):
    settings = {"token_weight": 0.3, "relevance_weight": 0.5, "target_words": 30}
    basic = train("basic", overrides={"trainer.num_epochs": 3}, **settings)
    dtm = train("dtm_title", overrides={"trainer.num_epochs": 6}, teacher_weight=0, **settings)
    assert same_weights(final_weights(dtm), final_weights(basic))
    assert load_archive(dtm / "model.tar.gz").model.selector.target_words == 30
    assert load_archive(dtm / "stage1.tar.gz").model.selector.target_words is None


class Killed(BaseException):
    pass


@pytest.mark.parametrize("config", ["gtm_title", "dtm_title", "lcsts_pretrain"])
def test_a_kill_at_any_save_recovers_to_the_same_model(train, tmp_path, monkeypatch, config):
    if config == "lcsts_pretrain":
        train = functools.partial(train, min_word_count=1, word_tokens=10)
    if config != "dtm_title":
        train = functools.partial(train, validation=None)  # So records are held out.
    expected = final_weights(train(config))
    replace = os.replace
    for survived in itertools.count(0 if config == "dtm_title" else 1, 2):
        calls = itertools.count()

        def dying(source, target, survived=survived, calls=calls):
            if next(calls) == survived:
                raise Killed
            replace(source, target)

        folder = tmp_path / str(survived)
        with monkeypatch.context() as patch:
            patch.setattr(os, "replace", dying)
            try:
                train(config, folder)
                break
            except Killed:
                assert not (folder / "model.tar.gz").exists()
        train(config, folder, recover=True)
        assert same_weights(final_weights(folder), expected)
        assert (folder / "stage1.tar.gz").exists() == (config != "lcsts_pretrain")
    assert survived > 8


def test_the_three_best_checkpoints_of_the_last_stage_stay(train):
    run = train("dtm_title", validations=5)
    losses = {
        f"epoch_{n}.th": json.loads((run / f"metrics_epoch_{n}.json").read_text())[
            "validation_loss"
        ]
        for n in range(5, 10)
    }
    best = sorted(losses, key=losses.get)[:3]
    assert {path.name for path in (run / "best_checkpoints").iterdir()} == set(best)
    assert same_weights(final_weights(run), torch.load(run / "best_checkpoints" / best[0]))
    assert b"train/stage" in b"".join(p.read_bytes() for p in (run / "log" / "train").iterdir())


def test_the_schedule_is_the_papers_and_restarts():
    optimizer = torch.optim.SGD([torch.zeros(1)], lr=1e-4)
    schedule = StagewiseSchedule(optimizer, num_epochs=20, num_steps_per_epoch=5000, stages=2)
    for step, rate in {1: 2e-9, 10_000: 2e-5, 40_000: 1e-5, 50_001: 2e-9, 60_000: 2e-5}.items():
        schedule.step_batch(step)
        assert optimizer.param_groups[0]["lr"] == pytest.approx(rate)


@pytest.fixture
def reader(encoder, tmp_path):
    return lambda **options: RecordReader(
        encoder=EncoderSource(encoder), serialization_dir=tmp_path, **options
    )


def test_updates_shrink_with_the_data(reader):
    def updates(**options):
        data = FIXTURES / "news.train.jsonl"
        return len(TokenBudgetLoader(reader(), data, batch_size=1, accumulation=2, **options)) / 2

    assert updates(passes=3) == 12
    assert updates(passes=3, max_updates=5) == 5
    assert updates(passes=3, validations=4) == 3
    assert updates(max_updates=500) == 500


def test_labels_are_made_once_and_never_stale(reader, tmp_path, monkeypatch):
    label, calls = Labeller.label, []
    monkeypatch.setattr(Labeller, "label", lambda *args: calls.append(1) or label(*args))

    def salience(summary, **options):
        record = {"document": "Rain fell. The boat sank.", "summary": summary}
        (instance,) = reader(**options).read(write_jsonl(tmp_path / "a.jsonl", [record]))
        return instance["documents"].document.salience.tolist()

    assert salience("Rain fell.") == salience("Rain fell.") == [1, 0]
    assert len(calls) == 1
    assert salience("Boat sank.") == [0, 1]
    assert salience("Rain fell. Boat sank.") == [1, 1]
    assert salience("Rain fell. Boat sank.", labels=Labeller(max_sentences=1)) == [1, 0]


def test_many_records_keep_their_order_across_workers(reader, tmp_path):
    records = [{"id": n, "document": "Rain fell.", "summary": "Rain."} for n in range(1600)]
    instances = reader().read(write_jsonl(tmp_path / "a.jsonl", records))
    assert [each["documents"].document.record.id for each in instances] == list(range(1600))


def test_workers_follow_each_readers_own_settings(reader, tmp_path):
    record = {"document": "Rain fell. The boat sank.", "summary": "Rain fell. Boat sank."}
    path = write_jsonl(tmp_path / "a.jsonl", [record] * 1100)
    for limit, labels in ((1, [1, 0]), (2, [1, 1])):
        store = reader(labels=Labeller(max_sentences=limit)).open(path)
        assert store[1099].salience.tolist() == labels


@pytest.mark.parametrize(
    ("records", "message"),
    [
        ([], "has no records"),
        ([{"body": "a"}], "'document' is missing"),
        ([NEWS[0], {"document": "Rain fell."}], r"record 2: 'summary' is missing.*line 2"),
        ([{"document": "Rain fell.", "summary": "Rain."}], "no record .* has 'title'.*'titles'"),
    ],
)
def test_bad_data_fails_before_the_encoder_loads(train, tmp_path, monkeypatch, records, message):
    monkeypatch.delattr(EncoderSource, "build")
    with pytest.raises(QfsumError, match=message):
        train("dtm_title", train=str(write_jsonl(tmp_path / "a.jsonl", records)))


def test_skipped_records_are_counted_on_every_run(reader, tmp_path, caplog):
    path = write_jsonl(tmp_path / "a.jsonl", [NEWS[0], {"document": ""}])
    for _ in range(2):
        assert len(reader(skip_bad_records=True).open(path)) == 1
    assert caplog.text.count("Skipped 1 bad records") == 2


@pytest.mark.parametrize("config", ["gtm_title", "dtm_title", "lcsts_pretrain"])
def test_two_processes_with_uneven_shards(settings_for, tmp_path, tmp_path_factory, config):
    validation = str(FIXTURES / ("lcsts.val.txt" if "lcsts" in config else "news.test.jsonl"))
    given = validation
    if config == "gtm_title":
        held_out = Corpus("fixtures/news.train.jsonl", max_records=7, part="held_out").rows()
        path = tmp_path_factory.mktemp("held_out") / "a.jsonl"
        given, validation = None, str(write_jsonl(path, [row for _, row in held_out]))
    settings = settings_for(
        config, devices=[-1, -1], max_train_records=7, batch_tokens=100, validation=given
    )
    command = f"allennlp train training_configs/{config}.jsonnet -s {tmp_path}".split()
    environment = os.environ | {"QFSUM_SETTINGS": settings}
    subprocess.run([sys.executable, "-m", *command], env=environment, check=True, timeout=240)
    reported = json.loads((tmp_path / "metrics.json").read_text())
    alone = evaluate_from_archive(tmp_path / "model.tar.gz", validation)
    key = "loss" if "lcsts" in config else "rouge1"
    assert reported[f"best_validation_{key}"] == pytest.approx(alone[key])
    if "lcsts" not in config:
        for rank in (0, 1):
            before, _ = (tmp_path / f"out_worker{rank}.log").read_text().split("Stage 2 begins")
            assert "Epoch 1/3" in before
            assert "Epoch 2/3" not in before
        assert load_archive(tmp_path / "model.tar.gz").model.selector.has_salience
