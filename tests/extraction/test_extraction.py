import random

import numpy as np
import pytest
from conftest import FIXTURES
from tokenizers import Tokenizer

from qfsum_plugin import QfsumError
from qfsum_plugin.corpora.corpus import Corpus
from qfsum_plugin.corpora.record import Record, Request, Row
from qfsum_plugin.extraction.candidates import join
from qfsum_plugin.extraction.choosing import choose
from qfsum_plugin.extraction.documents import Preparer
from qfsum_plugin.extraction.rating import Logits
from qfsum_plugin.extraction.selection import Selector
from qfsum_plugin.extraction.windows import Layout, lay_out
from qfsum_plugin.preparation.labels import ExampleMaker, Labeller, token_labels
from qfsum_plugin.preparation.queries import QueryMix, QueryWriter
from qfsum_plugin.text.words import tokens


def record(document, **fields):
    return Record.parse(Row({"document": document, **fields}))


def test_the_papers_layout(subwords):
    cls, sep = subwords.special["cls"], subwords.special["sep"]
    (who,), (rain,), (the, boat) = subwords.encode(["who", "rain", "the boat"])
    windows = lay_out(["rain", "the boat"], "who", Layout(), subwords)
    assert windows.tokens.tolist() == [
        [cls, who, sep, cls, cls, rain, sep, cls, cls, the, boat, sep],
        [0, 0, 0, 1, 1, 1, 1, 0, 0, 0, 0, 0],
        [0, 0, 0, 1, 2, 0, 0, 1, 2, 0, 0, 0],
    ]
    bertsum = lay_out(["rain", "the boat"], "who", Layout(markers=1, query_tokens=0), subwords)
    assert bertsum.tokens[:2].tolist() == [[cls, rain, sep, cls, the, boat, sep], [0] * 3 + [1] * 4]


def test_windows_hold_every_unit_once_and_each_repeats_the_query(subwords):
    rng = random.Random(0)
    (rain,), (who,) = subwords.encode(["rain", "who"])
    for _ in range(100):
        sizes = [rng.randint(0, 40) for _ in range(rng.randint(1, 20))]
        layout = Layout(window_tokens=32, query_tokens=2, lexical=True)
        windows = lay_out(["rain " * size for size in sizes], "who who who", layout, subwords)
        found = []
        for (ids, _, _), spans, *_ in windows:
            assert len(ids) <= 32
            assert list(ids).count(who) == 2
            found += [list(ids[start:end]).count(rain) for start, end in spans]
        assert found == [min(size, 25) for size in sizes]
        assert np.isfinite(windows.features).all()


def test_special_tokens_in_text_stay_text(subwords):
    (ids,) = subwords.encode(["[SEP] [CLS] [MASK]"])
    assert not {subwords.special[name] for name in ("sep", "cls", "mask")} & set(ids)


def test_words_are_looked_up_after_jieba(subwords):
    with_words = subwords.with_words(["中国", "国家"])
    china, country = subwords.size, subwords.size + 1
    (ids,) = with_words.encode(["其中国家"])
    assert len(ids) == 3
    assert ids[-1] == country
    assert china not in ids


def test_only_the_units_inside_the_cut_are_labelled_and_scored(subwords):
    prepare = Preparer(subwords, Layout(window_tokens=12, query_tokens=0, whole_document=False))
    units = ["the boat", "rain fell on the", "heavy rain fell"]
    ((_, example),) = ExampleMaker(prepare, Labeller())(record(units, summary="heavy rain fell"))
    assert example.salience.tolist() == [0, 1]
    assert example.relevance is None
    summary = Selector()(example, Logits(np.zeros((2, 2))), Request())
    assert [(s.score, s.selected) for s in summary.sentences] == [(0.5, True)] * 2 + [(None, True)]


def test_matches_are_marked_by_stem_and_rarity(subwords):
    units = ["the boat fell", "the farms fell", "the rain fell", "the mud fell"]
    windows = lay_out(units, "the farm fell", Layout(lexical=True), subwords.with_words(["farm"]))
    assert windows.tokens[2, slice(*windows.spans[0])].tolist() == [1, 2, 0, 0, 3]
    windows = lay_out(units, "the rain", Layout(lexical=True), subwords)
    assert windows.tokens[2, slice(*windows.spans[2])].tolist() == [1, 2, 0, 5, 0]
    assert windows.features[:, 12].tolist() == [0, 0, 1, 0]


def test_unreadable_text_is_refused(subwords):
    with pytest.raises(QfsumError, match="cannot read the document"):
        lay_out(["สวัสดี ชาวโลก วันนี้ ฝนตก"], "", Layout(), subwords)


def test_the_blend_is_geometric_and_needs_a_query_and_a_trained_head(subwords):
    prepare = Preparer(subwords, Layout())
    logits = Logits(np.log([[9, 1 / 9], [1, 1]]))  # Scores of 0.9, 0.1 and 0.5, 0.5.
    select = Selector(num_sentences=1, focus=0.5, has_relevance=True)
    asked = prepare(record(["rain", "boat"], query="who"))
    summary = select(asked, logits, Request())
    # The weights are 0.5 * 0.9 for salience and 0.5 for relevance.
    expected = (0.9**0.45 * 0.1**0.5) ** (1 / 0.95)
    assert [s.score for s in summary.sentences] == pytest.approx([expected, 0.5])
    assert summary.summary == "boat"
    assert select(asked, logits, Request(focus=0)).summary == "rain"
    plain = select(prepare(record(["rain", "boat"])), logits, Request()).sentences[0]
    assert (plain.score, plain.relevance) == (pytest.approx(0.9), None)
    with pytest.raises(QfsumError, match="not trained"):
        Selector()(asked, logits, Request(focus=0.5))


def test_only_the_default_focus_grows_with_length(subwords):
    asked = Preparer(subwords, Layout())(record(["rain"] * 120, query="who"))
    logits = Logits(np.tile([1.0, -1.0], (120, 1)))
    growing = Selector(focus=0.2, focus_growth=0.5, has_relevance=True)

    def score(select, **request):
        return round(select(asked, logits, Request(**request)).sentences[0].score, 9)

    # Four times the typical length doubles the odds, from 1:4 to 1:2.
    assert score(growing) == score(growing, focus=1 / 3)
    assert score(growing, focus=0.2) == score(Selector(focus=0.2, has_relevance=True))


UNITS = ["the old red barn", "The old red house", "a b", "The  old red barn", "c d e f g h"]


@pytest.mark.parametrize(
    ("request_", "expected"),
    [
        (Request(num_sentences=2), {0, 2}),
        (Request(num_sentences=4), {0, 1, 2, 4}),
        (Request(num_sentences=9), {0, 1, 2, 4}),
        (Request(max_words=11), {0, 2}),
        (Request(max_words=3), {0}),
        (Request(max_words=1), {0}),
        (Request(ratio=0.6), {0, 2, 4}),
        (Request(ratio=0.01), {0}),
    ],
)
def test_blocking_and_lengths(request_, expected):
    assert choose(UNITS, range(5), request_) == expected


def test_some_overlap_can_be_allowed():
    assert choose(UNITS, range(5), Request(num_sentences=2), max_overlap=0.5) == {0, 1}
    assert choose(UNITS, range(5), Request(num_sentences=2), max_overlap=0.4) == {0, 2}


@pytest.mark.parametrize(("target", "expected"), [(1, [0]), (10, [0, 2])])
def test_a_target_length_chooses_by_expected_rouge(subwords, target, expected):
    layout = Layout(window_tokens=12, query_tokens=0)
    document = Preparer(subwords, layout)(record(["rain fell", "rain rain", "the boat"]))
    ids = document.windows.tokens[0]
    (wanted,) = subwords.encode(["rain fell boat"])
    assert (len(wanted), document.windows.lengths) == (3, [10, 5])
    # The first unit matches 2 of 2 tokens, and the last adds 1 of 2:
    # 2 / (2 + 1) > 3 / (4 + 1), but 2 / (2 + 10) < 3 / (4 + 10). The second adds nothing.
    logits = Logits(np.array([[1, 0], [3, 0], [2, 0]]), np.where(np.isin(ids, wanted), 30.0, -30.0))
    select = Selector(target_words=target)
    assert [s.index for s in select(document, logits, Request()).selected] == expected
    assert select(document, logits, Request(num_sentences=1)).summary == "rain rain"


def test_token_labels(subwords):
    example = record(["rain fell", "the boat"], query="rain", summary="the rain fell")
    labels = token_labels([Preparer(subwords, Layout(markers=1))(example)], subwords)
    np.testing.assert_equal(labels, [np.nan] * 4 + [1, 1, np.nan, np.nan, 0.5, 0, np.nan])


def test_chinese_is_blocked_and_joined_without_spaces():
    units = ["地铁三号线下月通车。", "据悉地铁三号线很长。", "票价六元。"]
    assert choose(units, range(3), Request(num_sentences=2)) == {0, 2}
    assert (
        join([units[0], units[2], "It is\ncheap."]) == "地铁三号线下月通车。票价六元。 It is cheap."
    )


@pytest.mark.parametrize("kind", ["keywords", "topic", "title", "question"])
@pytest.mark.parametrize("data", ["news.train.jsonl", "lcsts.train.txt"])
def test_generated_queries_are_repeatable_and_point_at_their_source(kind, data):
    shares = dict.fromkeys(["none", "keywords", "topic", "title", "question"], 0) | {kind: 1}
    writer = QueryWriter(QueryMix(**shares, copies=5), "sentence")
    rows = [row for _, row in writer.rewrite(Corpus(str(FIXTURES / data)).rows)]
    assert rows == [row for _, row in writer.rewrite(Corpus(str(FIXTURES / data)).rows)]
    hits = [
        bool(set(tokens(r.query)) & set(tokens(r.document[np.argmax(r.relevance_labels)])))
        for r in map(Record.parse, rows)
    ]
    assert len(hits) == 40
    assert sum(hits) >= 34


def test_remembered_words_give_the_tokenizers_own_ids(subwords, monkeypatch):
    monkeypatch.setattr("qfsum_plugin.extraction.subwords._REMEMBERED_CHARACTERS", 200)
    plain, rng = Tokenizer.from_str(subwords.definition), random.Random(0)
    pieces = [
        "rain",
        "The",
        "boats",
        " ",
        " ",
        ",",
        "'s",
        "é",
        "\u0301",
        "地铁",
        "\x01",
        "1.5",
        "😀",
    ]
    for _ in range(100):
        texts = [" ".join("".join(rng.choices(pieces, k=12)).split()) for _ in range(3)]
        expected = [plain.encode(text, add_special_tokens=False).ids for text in texts]
        assert subwords.encode(texts) == expected
