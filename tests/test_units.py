import random
import textwrap

import pytest
from conftest import FIXTURES

from qfsum_plugin.text import words
from qfsum_plugin.text.units import MAX_UNIT_SIZE, split

ARTICLE = (FIXTURES / "article.txt").read_text(encoding="utf-8")


def texts(text, unit="sentence"):
    return [text[start:end] for start, end in split(text, unit)]


@pytest.mark.parametrize(
    ("sentences", "separator"),
    [
        (["Dr. Lee paid $3.50 at 5 p.m. on Jan. 3.", "It was cheap."], " "),
        (["See https://example.org/a.Html?x=1.Y for more.", "It is free."], " "),
        (["THE END IS NEAR.", "MR. JONES LEFT."], " "),
        (["the talks ended -lrb- badly -rrb- .", "nobody knows why ."], " "),
        (["The driver fell ill.", "Police stopped the bus."], " "),
        (["It rained.", "No final stop"], " "),
        (["We won 😀.", "Go team!", "Again. 🎉"], " "),
        (["It rained.", "We left."], "\u200b "),
        (["The [SEP] token is text.", "So is [MASK]."], " "),
        (["Same again.", "Same again.", "Same again."], " "),
        (["Annual report", "Sales rose.", "- more shops", "- fewer staff"], "\n"),
        (["Steps", "1. Boil the water", "2. Add the tea"], "\r\n"),
        (["# Notes", "plain words follow here."], "\n"),
        (["他说：“我们走。”", "然后走了。", "价格是3.5元！", "真的吗？"], ""),
        (["他說：「好。」", "這款iPhone售價５０００元。"], ""),
        (["原则有：1.为人着想；2.从人开始。", "好。"], ""),
    ],
)
def test_sentences(sentences, separator):
    assert texts(separator.join(sentences)) == sentences


def test_clauses_keep_quotes_numbers_and_short_text():
    clauses = ["他说：", "“好，", "走吧。”", "共有1，200人；", "对，", "OK"]
    assert texts("".join(clauses), "clause") == clauses
    assert texts("At 10:30, 1,200 came; few left.", "clause") == [
        "At 10:30,",
        "1,200 came;",
        "few left.",
    ]


@pytest.mark.parametrize("width", [40, 60, 72, 80, 100])
@pytest.mark.parametrize("case", [str, str.upper, str.lower])
def test_hard_wrapping_changes_nothing(width, case):
    article = case(ARTICLE)
    wrapped = "\n\n".join(textwrap.fill(part, width) for part in article.split("\n\n"))
    assert [" ".join(text.split()) for text in texts(wrapped)] == texts(article)
    assert len(texts(article)) == 9


@pytest.mark.parametrize(
    "text",
    [
        "so we went over the budget and then um we looked at the plan " * 40,
        '"' + "We will rebuild the bridge before the winter comes. " * 40 + '"',
        "我们先看了预算然后又讨论了明年的计划" * 40,
    ],
)
def test_run_on_text_becomes_units_of_a_sensible_length(text):
    sizes = list(map(words.count_words, texts(text)))
    assert len(sizes) >= 10
    assert min(sizes) >= 5
    assert max(sizes) <= 85


@pytest.mark.parametrize("unit", ["sentence", "clause"])
def test_any_text_is_covered_exactly_once(unit):
    rng = random.Random(0)
    pieces = [
        *".!?,;:\"'()[]“”。，！\n\r\t 1aA中😀\u200b\xa0\u2028\x1c\x85\u3000",
        "Mr. ",
        "word ",
        ". The ",
    ]
    for _ in range(600):
        text = "".join(rng.choices(pieces, k=rng.choice([1, 3, 30, 900])))
        found = texts(text, unit)
        assert all(each and each == each.strip() and len(each) <= MAX_UNIT_SIZE for each in found)
        visible = ["".join(each.replace("\u200b", "").split()) for each in ("".join(found), text)]
        assert visible[0] == visible[1]


@pytest.mark.parametrize("piece", ["1", ".", "(", "'", "[1]", "a. ", "。", "\n", " ", "1.1", "! "])
def test_long_runs_finish(piece):
    """Quadratic work on 200,000 of these would take many minutes."""
    text = f"Start {piece * 200_000} end."
    spans = split(text)
    assert (spans[0][0], spans[-1][1]) == (0, len(text))


def test_words_in_mixed_and_full_width_text():
    assert words.tokens("ＡＢＣ１２ 在Bei\u200bjing！") == ["abc12", "在", "beijing"]
    assert words.word_tokens("其中国家有GDP") == ["其中", "国家", "有", "gdp"]
    assert words.count_words("我们 won't go - now") == 5
