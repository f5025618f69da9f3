"""The bundled model, through `Summarizer` and `qfsum summarize`."""

import itertools
import json
import multiprocessing
import pickle
import random
import subprocess
import sys
from concurrent.futures import ProcessPoolExecutor
from html.parser import HTMLParser

import pytest
from conftest import FIXTURES, read_jsonl, write_jsonl

from qfsum_plugin import Failure, QfsumError
from qfsum_plugin.runtime.summarizer import BUNDLED

ARTICLE_PATH = FIXTURES / "article.txt"
ARTICLE = ARTICLE_PATH.read_text(encoding="utf-8")
NEWS = read_jsonl(FIXTURES / "news.train.jsonl")
CHINESE = "地铁三号线下月正式通车。全线长28公里，共设21座车站。全程票价最高6元。居民都很期待。"


@pytest.mark.parametrize(
    ("document", "query", "expected"),
    [
        (ARTICLE, None, "voted on Tuesday"),
        (ARTICLE, "who pays?", "will pay two thirds"),
        (ARTICLE, "When does construction start?", "next March"),
        (ARTICLE, "fish, wildlife, the environment", "fish pass"),
        (ARTICLE, "cost", "will pay two thirds"),
        (ARTICLE, "什么时候开工？", "next March"),
        (CHINESE, "How much is a ticket?", "最高6元"),
        (ARTICLE, "I walk by the river most days, in any weather. " * 30 + "Who pays?", "will pay"),
        (CHINESE, "票价是多少？", "最高6元"),
        (CHINESE, "有多少座車站？", "21座车站"),
    ],
    ids=range(10),
)
def test_it_follows_the_query(bundled, document, query, expected):
    assert expected in bundled.summarize(document, query, num_sentences=1).summary


def test_it_fits_in_48_mb():
    assert sum(path.stat().st_size for path in BUNDLED.iterdir()) <= 48e6


def test_the_answer_at_the_end_of_100_000_words_is_found(bundled):
    rng = random.Random(0)
    sentences = [s.text for each in bundled.summarize_many(NEWS) for s in each.sentences]
    filler = " ".join(rng.choices(sentences, k=9000))
    assert len(filler.split()) > 100_000
    answer = "The lighthouse key is kept by the harbour master."
    result = bundled.summarize(
        f"{filler} {answer}", "Who keeps the lighthouse key?", num_sentences=1
    )
    assert result.summary == answer


@pytest.mark.parametrize(
    "text",
    [
        "Вчера совет решил построить новый мост.",
        "วันนี้ฝนตกหนัก มาก",
        "어제 시의회는 다리를 짓기로 했다.",
    ],
)
def test_other_scripts_are_refused(bundled, text):
    with pytest.raises(QfsumError, match="cannot read the document"):
        bundled.summarize(text)


def test_streaming_is_lazy_ordered_and_independent_of_the_batch(bundled):
    documents = itertools.chain([NEWS[0], "", ARTICLE], itertools.repeat("Rain fell."))
    first, failure, third = itertools.islice(bundled.summarize_many(documents, "who pays?"), 3)
    assert first.id == "news-1"
    assert failure == Failure(None, "record 2: 'document' is empty")
    assert third == bundled.summarize(ARTICLE, "who pays?")


@pytest.mark.parametrize("method", ["fork", "spawn"])
def test_a_process_pool(bundled, method):
    documents = [record["document"] for record in NEWS[:3]]
    expected = list(map(bundled.summarize, documents))
    assert len(pickle.dumps(bundled)) < 500
    with ProcessPoolExecutor(2, multiprocessing.get_context(method)) as pool:
        assert list(pool.map(bundled.summarize, documents, timeout=60)) == expected


def test_it_needs_no_heavy_library_and_no_network():
    code = (
        "import sys\n"
        "sys.addaudithook(lambda event, _: event.startswith('socket.') and sys.exit(event))\n"
        "from qfsum_plugin.cli.main import main; main(['summarize', '--words', '25'])\n"
        "print({'torch', 'allennlp', 'spacy', 'transformers', 'nltk', 'jieba'} & set(sys.modules))"
    )
    output = subprocess.check_output([sys.executable, "-c", code], input=ARTICLE, text=True)
    *summary, loaded = output.splitlines()
    assert loaded == "set()"
    assert 0 < len(" ".join(summary).split()) <= 25


def test_windows_text_files_give_the_same_summary(qfsum, tmp_path):
    (tmp_path / "a.txt").write_text(ARTICLE, encoding="utf-8-sig", newline="\r\n")
    code, output, _ = qfsum("summarize", tmp_path / "a.txt", "--ratio", 0.45)
    assert (code, len(output.splitlines())) == (0, 4)
    assert output == qfsum("summarize", ARTICLE_PATH, "-n", 4)[1]


def test_failures_are_counted_and_cost_only_themselves(qfsum, tmp_path):
    path = write_jsonl(tmp_path / "a.jsonl", [NEWS[0], {"id": 2}, NEWS[1]])
    code, output, errors = qfsum("summarize", tmp_path / "missing.txt", path)
    assert code == 1
    assert errors.endswith("error: 2 of 4 records failed\n")
    assert output.count("==>") == 2
    output = qfsum("summarize", path)[1]
    assert ["error" in json.loads(line) for line in output.splitlines()] == [False, True, False]


def test_the_output_never_replaces_the_input(qfsum, tmp_path):
    path = write_jsonl(tmp_path / "a.jsonl", NEWS)
    assert "would overwrite" in qfsum("summarize", path, "-o", path)[2]
    assert read_jsonl(path) == NEWS


def test_text_stays_text_in_the_page_and_the_terminal(qfsum, tmp_path):
    hostile = "The <script>alert(1)</script> tag \x1b[2J clears & more."
    record = {"id": "<img src=x>", "document": [hostile, "Rain fell."], "query": "</p><b>tag"}
    path = write_jsonl(tmp_path / "a.jsonl", [record])
    tags, texts, parser = [], [], HTMLParser()
    parser.handle_starttag = lambda tag, _: tags.append(tag)
    parser.handle_data = texts.append
    parser.feed(qfsum("summarize", path, "--format", "html", "-n", 1)[1])
    assert not {"script", "img", "b"} & set(tags)
    assert tags.count("mark") == 1
    assert {hostile.replace("\x1b", "\ufffd"), record["id"], record["query"]} <= set(texts)
    for kind in ("text", "jsonl"):
        assert "\x1b" not in qfsum("summarize", path, "--format", kind)[1]


def test_relevance_tells_an_answer_from_a_passage_on_the_topic(bundled):
    def best(query):
        return max(sentence.relevance for sentence in bundled.summarize(ARTICLE, query).sentences)

    assert best("How many homes will the barrier protect?") > 0.8
    assert best("Which architect designed the barrier?") < 0.5
    assert best("What is the capital of Peru?") < 0.2


def test_fine_tuning_starts_from_it_and_survives_the_export(bundled, train, qfsum, tmp_path):
    from qfsum_plugin import Summarizer

    record = {"document": ARTICLE.split("\n\n"), "query": "who pays?", "annotations": [[3]]}
    data = write_jsonl(tmp_path / "mine.jsonl", [record])
    shape = {"sentence_feedforward": 768, "sentence_heads": 8}
    updates = {"min_updates": 3, "validations": 1, "head_learning_rate": 1e-9, "hold_out": False}
    run = train(
        "bundled", encoder="bundled", train=str(data), generated_queries=None, **shape, **updates
    )
    assert qfsum("export", run, tmp_path / "export", "--data", data)[0] == 0
    before, tuned, exported = (
        model.summarize(record["document"], "who pays?").sentences
        for model in (bundled, Summarizer.load(run), Summarizer.load(tmp_path / "export"))
    )
    assert [s.salience for s in tuned] == pytest.approx([s.salience for s in before], abs=0.08)
    learned = before[1].relevance - tuned[1].relevance
    assert learned > 0.1
    assert exported[1].relevance == pytest.approx(tuned[1].relevance, abs=learned / 3)
