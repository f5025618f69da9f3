import random
import textwrap

import pytest
from conftest import FIXTURES

from qfsum_plugin.text import words
from qfsum_plugin.text.lines import unwrap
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
        (["Marsh et al. [2014] measured it.", "Lee et al.[3] and Wu et al. (2019) agree."], " "),
        (["It is 12 euros incl. VAT.", "It takes approx. 40 minutes, max. 2 hrs. a day."], " "),
        (
            [
                "The govt. said no.",
                "See Eq. 3 and Fig. 2, e.g. The Times.",
                "She has a Ph.D. in it.",
            ],
            " ",
        ),
        (["It opens in May.", "Lessons end in Dec.", "Teachers rest."], " "),
        (["It has vitamin C.", "Oranges keep.", "So do I.", "John F. Kennedy met J. A. Lee."], " "),
        (["He left the U.S.", "The U.S. Army stayed."], " "),
        (['The pipe is 4" wide.', "It leaked.", 'The new one is 6" wide.', "It held."], " "),
        (["It fell (twice.", "We mended it.", "It held."], " "),
        (
            ['"We lost the crop.', 'We will go," he said.', "“Why?” Tom asked.", '"Go!" she said.'],
            " ",
        ),
        (["It rose (by a lot! Really) in May.", "(It fell.", "It rose.)", "We left."], " "),
        (["It doubled.[12][13]", "Pay did not.[citation needed]", "It shut.²", "We left."], " "),
        (["It rose in a decade.12,13", "Pay fell. [4]", "We left."], " "),
        (["It came late.", "It was from Leeds.", "The box was open!", "I want a refund."], ""),
        (["Call System.Console or java.util.List now.", "Mr.Lee did."], " "),
        (["Well... maybe not...", "Nobody came! :)", "We left."], " "),
        (["工厂去年停产。", "2025年初开工。", "产量增长３．５％。", "约翰．史密斯来了。"], ""),
        (["他还是没有开口……", "我……我买了苹果、香蕉和梨……都很甜。", "好。"], ""),
        (["他说：“桥断了。", "我们走吧。”", "“好吗？”他问。", "他读了《谁来了？》一书。"], ""),
        (["大家喊着“加油！”跑过终点。", '"我们赢了。"', "他笑了。", '"走吧。"'], ""),
        (["真的吗?", "太好了!", "实验已经完成．", "结果为３．５．"], ""),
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


WRAPPED = """The parish council met last week to hear a report on the footbridge from
Helen Marsh, an engineer with the county. She said that repairs would cost
40,000 pounds and take until the autumn. Walkers must use the bridge near
Station Road or wait for the small ferry that will cross the stream twice
a day."""
WRAPPED_SENTENCES = [f"{each.rstrip('.')}." for each in WRAPPED.split(". ")]


@pytest.mark.parametrize("separator", ["\n", "\n\n"])
@pytest.mark.parametrize(
    "line",
    [
        "https://example.org/" + "minutes-" * 20 + "final",
        "This line was pasted in" + " and it goes on" * 12 + ".",
        "Council shuts the rotten footbridge until the autumn after one warning",
        "Council Shuts the Rotten Footbridge Until the Autumn After Stark Warning",
    ],
)
def test_a_long_line_or_headline_stays_apart_from_wrapped_text(line, separator):
    assert texts(line + separator + WRAPPED) == [line, *WRAPPED_SENTENCES]
    assert texts(WRAPPED + separator + line) == [*WRAPPED_SENTENCES, line]


def test_a_dash_that_wraps_to_the_start_of_a_line_is_no_bullet():
    sentence = (
        "The council asked the county to hand over\n£40,000 to mend the two piers of the bridge\n"
        "– but it was told that it would have to wait\nfor a year."
    )
    items = [
        "– the council asked the county for the money\nto mend the piers of the bridge by the mill",
        "– it was told to wait",
    ]
    assert texts("\n\n".join([sentence, "\n".join(items)])) == [sentence, *items]


def test_captions_of_one_length_are_not_wrapped_text():
    captions = ["Helen Marsh inspects the old footbridge", "Walkers queue for the ferry on Monday"]
    lines = [*captions, "Repairs will cost a lot" + " and take a while" * 9 + "."]
    assert texts("\n".join(lines * 3)) == lines * 3


@pytest.mark.parametrize("width", [12, 17, 24, 40])
def test_hard_wraps_in_chinese(width):
    sentences = [
        "市政府周一宣布，老城区的三座石桥将在明年春天开始维修，工程预计持续八个月。",
        "施工期间公交线路将临时调整，居民可以改乘免费接驳车。",
    ]
    wrapped = textwrap.fill("".join(sentences), width)
    assert list(map(unwrap, texts(f"石桥将维修\n{wrapped}"))) == ["石桥将维修", *sentences]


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


@pytest.mark.parametrize(
    "piece", ["1", ".", "(", "'", "[1]", "a. ", "。", "\n", " ", "1.1", "! ", "a\n"]
)
def test_long_runs_finish(piece):
    """Quadratic work on 50,000 of these would take minutes."""
    text = f"Start {piece * 50_000} end."
    spans = split(text)
    assert (spans[0][0], spans[-1][1]) == (0, len(text))


def test_words_in_mixed_and_full_width_text():
    assert words.tokens("ＡＢＣ１２ 在Bei\u200bjing！") == ["abc12", "在", "beijing"]
    assert words.word_tokens("其中国家有GDP") == ["其中", "国家", "有", "gdp"]
    assert words.count_words("我们 won't go - now") == 5
