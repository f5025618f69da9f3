"""What is chosen, given the scores. A stand-in for the model reads them from a table."""

import itertools
import random

import numpy as np
import pytest

from qfsum_plugin import Failure, QfsumError
from qfsum_plugin.corpora import record
from qfsum_plugin.corpora.request import Request
from qfsum_plugin.corpora.row import Row
from qfsum_plugin.documents import Converted
from qfsum_plugin.extraction.candidates import join
from qfsum_plugin.extraction.documents import Preparer
from qfsum_plugin.extraction.gaps import leans_back
from qfsum_plugin.extraction.pipeline import Pipeline
from qfsum_plugin.extraction.rating import Logits
from qfsum_plugin.extraction.selection import Selector
from qfsum_plugin.extraction.subwords import Subwords
from qfsum_plugin.extraction.windows import Layout
from qfsum_plugin.runtime.summarizer import BUNDLED
from qfsum_plugin.text.words import count_words

PREPARE = Preparer(Subwords.load(BUNDLED), Layout())


def pipeline(scores, **settings):
    """`scores` gives the salience and relevance of the units that hold each key."""
    outputs = {}

    def prepare(parsed):
        document = PREPARE(parsed)
        chances = np.array(
            [next((v for k, v in scores.items() if k in u), (0.3, 0.01)) for u in document.units]
        )
        outputs[id(document.windows)] = Logits(np.log(chances / (1 - chances)))
        return document

    prepare.query_source = "query"
    select = Selector(**{"focus": 0.5, "has_relevance": True} | settings)
    return Pipeline(prepare, lambda batch: [outputs[id(each)] for each in batch], select)


def summarize(scores, document=None, converted=None, **fields):
    """The document is the table's keys, unless there is another."""
    row = Row(fields if "documents" in fields else fields | {"document": document or list(scores)})
    row.converted = converted
    return pipeline(scores).summarize(row, Request())


def chosen(*arguments, **fields):
    return [sentence.index for sentence in summarize(*arguments, **fields).selected]


BARRIER = {
    "The barrier was approved on Monday.": (0.8, 0.01),
    "The state will pay two thirds of the cost, and a levy will cover the rest.": (0.4, 0.95),
    "Gulls nest nearby.": (0.1, 0.01),
    "Traders fear the bill.": (0.3, 0.6),
}


@pytest.mark.parametrize(("budget", "expected"), [(5, [1]), (19, [1]), (20, [1, 3]), (99, [1, 3])])
def test_a_word_budget_keeps_the_answer_and_takes_no_filler(budget, expected):
    assert chosen(BARRIER, query="who pays?", max_words=budget) == expected


@pytest.mark.parametrize(("budget", "expected"), [(1, [0]), (5, [0]), (6, [0, 1]), (99, [0, 1, 2])])
def test_a_word_budget_with_no_query_takes_minor_points_but_no_filler(budget, expected):
    scores = {
        "Floods hit.": 0.8,
        "Many homes were lost.": 0.5,
        "Schools shut.": 0.1,
        "Share.": 0.05,
    }
    scores = {text: (salience, 0.5) for text, salience in scores.items()}
    assert chosen(scores, max_words=budget) == expected


@pytest.mark.parametrize(
    ("fields", "expected"),
    [
        ({"min_relevance": 0.5}, [1, 3]),
        ({"min_relevance": 0}, [0, 1, 2, 3]),
        ({"min_relevance": 0.5, "num_sentences": 1}, [1]),
        ({"min_relevance": 0.5, "num_sentences": 3}, [1, 3]),
        ({"min_relevance": 0.7, "max_words": 99}, [1]),
        ({"min_relevance": 0.99}, []),
        ({"min_relevance": 0.99, "max_words": 9}, []),
    ],
)
def test_min_relevance(fields, expected):
    result = summarize(BARRIER, query="who pays?", **fields)
    assert [sentence.index for sentence in result.selected] == expected
    assert result.summary == " ".join(list(BARRIER)[index] for index in expected)


def test_min_relevance_needs_a_query_and_a_trained_head():
    with pytest.raises(QfsumError, match="needs a query"):
        summarize(BARRIER, min_relevance=0.5)
    untrained = pipeline({}, focus=0, has_relevance=False)
    with pytest.raises(QfsumError, match="relevance head"):
        untrained.summarize(Row({"document": "Rain.", "query": "a"}), Request(min_relevance=0.5))


@pytest.mark.parametrize(
    ("query", "units"),
    [
        (
            "When did the Elm Valley Railways open and close?",
            [
                "The Elm Valley Railway opened in the spring of 1880.",
                "Its first train ran in the spring of 1880.",
                "The Elm Valley Railway closed in 1961.",
                "Gulls nest there.",
            ],
        ),
        (
            "地铁三号线怎么样？",
            [
                "地铁三号线下月正式通车。",
                "新线路下月正式通车。",
                "地铁三号线票价六元。",
                "今天下雨。",
            ],
        ),
    ],
)
def test_only_words_outside_the_query_count_as_repetition(query, units):
    scores = {unit: (0.9 - index / 10, 0.9 - index / 10) for index, unit in enumerate(units)}
    assert chosen(scores, query=query, num_sentences=2) == [0, 2]
    assert chosen(scores, query=query, num_sentences=2, focus=0) == [0, 3]


FAQ = "Can I return it?\nYes, in a month.\nHow long does delivery take?\nAbout three days."
PROSE = "We sell boots. We ship by road. {} About three days. The shop is in Hull."


@pytest.mark.parametrize(
    ("document", "query", "echo", "expected"),
    [
        (FAQ, "How long does delivery take?", "How long", "About three days."),
        (FAQ.splitlines(), "when will my parcel come", "How long", "About three days."),
        (
            PROSE.format("How long does delivery take?"),
            "how long does delivery take",
            "How",
            "About three days.",
        ),
        (
            "We sell boots.\n\nDelivery times\n\nAbout three days.",
            "delivery times",
            "Delivery",
            "About three days.",
        ),
        (
            "可以退货吗？\n三十天内可以。\n配送要多久？\n一般三天。",
            "配送需要多久？",
            "配送",
            "一般三天。",
        ),
        (
            PROSE.format("The mill was closed."),
            "Why was the mill closed?",
            "mill",
            "We sell boots.",
        ),
        (
            PROSE.format("The mill was closed."),
            "Was the mill closed?",
            "mill",
            "The mill was closed.",
        ),
        (
            PROSE.format("The mill was not closed."),
            "Why was the mill closed?",
            "mill",
            "The mill was not closed.",
        ),
    ],
)
def test_an_echo_of_the_query_is_no_answer(document, query, echo, expected):
    result = summarize({echo: (0.5, 0.9)}, document, query=query, num_sentences=1)
    assert result.summary == expected


def test_a_reply_is_as_relevant_as_its_question():
    result = summarize({"How long": (0.5, 0.9)}, FAQ, query="delivery time?", min_relevance=0.5)
    assert [(s.text, s.relevance) for s in result.selected] == [
        ("About three days.", pytest.approx(0.9))
    ]


@pytest.mark.parametrize(
    ("document", "expected"),
    [
        ("Bridge shut\n\nThe council closed the old bridge. Walkers must go round.", [1, 2]),
        ("Bridge shut.\n\nThe council closed the old bridge. Walkers must go round.", [0, 1, 2]),
        ("Bridge shut\n\nRoad open\n\nFerry late", [0, 1, 2]),
        (["Bridge shut", "The council closed the old bridge."], [0, 1]),
        ("Bridge shut", [0]),
        ("石桥封闭\n\n市政府周一封闭了老石桥。行人需要绕行。", [1, 2]),
    ],
)
def test_a_headline_is_not_in_the_summary(document, expected):
    assert chosen({"Bridge shut": (0.9, 0.5), "石桥封闭": (0.9, 0.5)}, document) == expected


def test_a_converted_file_gives_its_text_pages_and_headings():
    text = "Why did it flood?\n\nRain fell. The river rose.\n\nCosts\n\nThey were high."
    converted = Converted(text, pages=[(0, 1), (34, 2)], headings=[(0, 17), (47, 52)])
    scores = {"Why": (0.9, 0.5), "Costs": (0.8, 0.5)}
    result = summarize(scores, text, converted, max_words=99)
    assert result.summary == "Rain fell. The river rose. […] They were high."
    fields = result.to_json()
    assert (fields["document"], [s["page"] for s in fields["sentences"]]) == (text, [1, 1, 1, 2, 2])
    assert chosen(scores, text, converted, num_sentences=4) == [0, 1, 2, 4]
    plain = summarize(scores, text).to_json()
    assert (len(plain), len(plain["sentences"][0])) == (3, 8)


def test_broken_words_are_whole_in_the_summary_only():
    text = "Most of the older residents of the town had diffi-\nculty reaching the clinic."
    result = summarize({}, text)
    assert (result.summary, result.sentences[0].text) == (text.replace("-\n", ""), text)


@pytest.mark.parametrize(
    ("units", "space"),
    [
        (["He met 习近平.", "李强 agreed."], " "),
        (["The firm is called 华为", "Its rival is 小米."], " "),
        (["苹果发布了 iPhone。", "iPhone Pro Max 最贵。"], ""),
        (["今天下雨,", "明天放晴"], ""),
        (["票价六元。", "It is cheap."], " "),
    ],
)
def test_only_chinese_is_joined_without_a_space(units, space):
    assert join(units) == space.join(units)


MAYOR = {
    "Tom Reyes opened the harbour.": (0.9, 0.9),
    "Carl Dunn was absent.": (0.1, 0.01),
    "He was jailed for fraud.": (0.8, 0.9),
}


@pytest.mark.parametrize(
    ("fields", "between"),
    [
        ({"num_sentences": 2}, "[…]"),
        ({"ratio": 0.6}, "[…]"),
        ({"max_words": 13}, "[…]"),
        ({"max_words": 14}, "Carl Dunn was absent."),
        ({"max_words": 14, "min_relevance": 0.5}, "[…]"),
    ],
)
def test_a_pronoun_keeps_its_person_or_the_gap_is_marked(fields, between):
    result = summarize(MAYOR, query="harbour fraud", **fields)
    assert result.summary == f"Tom Reyes opened the harbour. {between} He was jailed for fraud."
    assert [sentence.text for sentence in result.sentences] == list(MAYOR)


@pytest.mark.parametrize(
    "unit",
    [
        "Her firm went bust.",
        "Last week, he was jailed.",
        "Two days later she resigned.",
        "The court jailed him for fraud.",
        '"I am sorry," he said.',
        "This caused the fire.",
        "It was sold in May.",
        "As a result, prices rose.",
        "他上周因欺诈入狱。",
        "上周，她被判刑。",
        "警方随后逮捕了他。",
        "该公司已经破产。",
        "因此价格上涨。",
    ],
)
def test_sentences_that_lean(unit):
    assert leans_back(unit)


@pytest.mark.parametrize(
    "unit",
    [
        "Mary Shaw said she would resign.",
        "Helen sold her farm.",
        "It is likely that prices will rise.",
        "This year the harvest failed.",
        "Heat and Italy go together.",
        "王明说他会辞职。",
        "其实票价不高。",
        "市政府和其他部门开会。",
    ],
)
def test_sentences_that_stand_alone(unit):
    assert not leans_back(unit)


def test_sources_are_named_and_a_bad_one_costs_only_itself():
    documents = ["Gulls nest. The state pays.", "", {"id": "p", "text": ["Firms pay.", "Rain."]}, 5]
    scores = {"pay": (0.1, 0.9)}
    result = summarize(scores, documents=documents, query="who pays?", num_sentences=2)
    assert [(s.source, s.index, s.start) for s in result.selected] == [(0, 1, 12), ("p", 0, None)]
    assert result.summary == "The state pays. Firms pay."
    assert result.failures[0] == Failure(1, "source 1: 'document' is empty")
    assert [failure["id"] for failure in result.to_json()["failures"]] == [1, 3]


@pytest.mark.parametrize(
    ("fields", "cause"),
    [
        ({"documents": []}, "is empty"),
        ({"documents": "Rain."}, "a list of texts"),
        ({"documents": ["", " "]}, "none of the documents"),
        ({"documents": ["a"], "document": "a"}, "not both"),
        ({"documents": ["a"], "max_words": 0}, "1 or more"),
        ({"documents": itertools.repeat("a" * 1000)}, f"{record.MAX_TOTAL_LENGTH:,}"),
    ],
)
def test_a_bad_bundle_costs_only_itself(fields, cause):
    rows = [Row(fields), Row({"documents": ["Rain."]})]
    failure, result = pipeline({}).stream(rows, Request())
    assert (cause in failure.error, result.summary) == (True, "Rain.")


def test_relevance_outweighs_salience_across_sources():
    scores = {"Gulls": (0.95, 0.3), "Rain": (0.3, 0.01), "state": (0.05, 0.6)}
    documents = ["Gulls nest.", "Rain fell. The state pays."]
    result = summarize(scores, documents=documents, query="who pays?", num_sentences=1)
    assert result.summary == "The state pays."


def test_with_no_query_each_sources_best_comes_first():
    scores = {"Gulls": (0.9, 0.5), "Terns": (0.8, 0.5), "Rain": (0.2, 0.5)}
    result = summarize(scores, documents=["Gulls nest. Terns dive.", "Rain fell."], num_sentences=2)
    assert result.summary == "Gulls nest. Rain fell."


COST = "The new flood barrier will cost the city 240 million pounds."
BRIDGE = "王明周一宣布新大桥将于明年正式通车。"


@pytest.mark.parametrize(
    ("first", "second", "count"),
    [
        (COST, COST.upper(), 1),
        (COST, "The city's new flood barrier will cost 240 million pounds, officials said.", 1),
        (COST, COST.replace("240", "300"), 2),
        (COST, COST.replace("will", "won't"), 2),
        (COST.replace("will", "will not"), COST, 2),
        (COST.replace("the city", "Hull"), COST.replace("the city", "Leeds"), 2),
        ("The new flood barrier opens soon.", "The new flood barrier leaks.", 2),
        (BRIDGE, "周一，王明宣布新大桥明年将正式通车。", 1),
        (BRIDGE, BRIDGE.replace("王明", "李华"), 2),
    ],
)
@pytest.mark.parametrize("length", [{"num_sentences": 2}, {"min_relevance": 0}])
def test_a_fact_in_two_sources_appears_once(first, second, count, length):
    scores = {first: (0.5, 0.9)}
    result = summarize(scores, documents=[first, second], query="new flood barrier", **length)
    assert len(result.selected) == count


def test_any_choice_keeps_its_length_whatever_the_order_of_the_sources():
    rng = random.Random(0)
    vocabulary = ["he", "rain", "boat", "mill", "farm", "sank", "won", "7"]
    for _ in range(150):
        scores = {word: (rng.choice([0.2, 0.7]), rng.choice([0.1, 0.9])) for word in vocabulary}
        documents = [
            {
                "id": name,
                "document": [
                    " ".join(rng.choices(vocabulary, k=rng.randint(1, 6))) + rng.choice("..?")
                    for _ in range(rng.randint(1, 4))
                ],
            }
            for name in "abcd"
        ]
        fields = rng.choice([{"num_sentences": 2}, {"max_words": 9}, {"min_relevance": 0.5}])
        fields["query"] = "boat" if "min_relevance" in fields else rng.choice(["boat", None])
        first, second = (
            summarize(scores, documents=rng.sample(documents, 4), **fields).selected for _ in "12"
        )
        assert {(s.source, s.index) for s in first} == {(s.source, s.index) for s in second}
        assert len({s.text for s in first}) == len(first) <= fields.get("num_sentences", 16)
        assert sum(count_words(s.text) for s in first) <= fields.get("max_words", 99)
        assert all((s.relevance or 0) >= fields.get("min_relevance", 0) for s in first)
