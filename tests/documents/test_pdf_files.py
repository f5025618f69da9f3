import random
import textwrap
import zlib
from concurrent.futures import ThreadPoolExecutor

import pytest
from reading_files import blocks, convert, headings, mark_at
from reportlab.lib.pdfencrypt import StandardEncryption
from reportlab.lib.styles import ParagraphStyle
from reportlab.pdfbase import pdfmetrics
from reportlab.pdfbase.cidfonts import UnicodeCIDFont
from reportlab.pdfgen.canvas import Canvas
from reportlab.platypus import BaseDocTemplate, Frame, PageTemplate, Paragraph

from qfsum_plugin import QfsumError
from qfsum_plugin.documents import pdf

pdfmetrics.registerFont(UnicodeCIDFont("STSong-Light"))
FIRST = (
    "The river floods the lower town about once in ten years, and the council has now agreed to "
    "build a wall along the quay. The county will pay two thirds of the cost."
)
SECOND = (
    "Work starts next March and should take two years, unless the survey of the old harbour "
    "finds that the piles under the fish market have rotted through."
)


def column(text, x=72, y=700, width=60, size=10):
    return [(x, y - 1.25 * size * n, t, size) for n, t in enumerate(textwrap.wrap(text, width))]


def draw(path, *pages, font="Helvetica", turn=0, **options):
    canvas = Canvas(str(path), **options)
    for page in pages:
        canvas.translate(300, 400)
        canvas.rotate(turn)
        for x, y, text, size in page:
            canvas.setFont(font, size)
            canvas.drawString(x - 300, y - 400, text)
        canvas.showPage()
    canvas.save()
    return path


@pytest.fixture
def path(tmp_path):
    return tmp_path / "report.PDF"


@pytest.mark.parametrize("turn", [0, 90, 270])
def test_lines_become_paragraphs_under_their_title(path, turn):
    page = [(72, 640, "Flood report", 18), *column(FIRST, y=600), *column(SECOND, y=550)]
    document = convert(draw(path, page, turn=turn))
    assert blocks(document) == ["Flood report", FIRST, SECOND]
    assert headings(document) == [document.title] == ["Flood report"]


@pytest.mark.parametrize("foot", ["{}", "- {} -", "Page {} of 3", "Quay works | {}", "Draft."])
def test_a_sentence_crosses_a_page_past_heads_feet_and_footnotes(path, foot):
    lines = column(FIRST)
    note = (72, 90, "1 The figures are the county's.", 8)
    bodies = [[lines[0], note], column(" ".join(x[2] for x in lines[1:])), column(SECOND)]
    pages = [
        [(300, 40, foot.format(n), 10), *body, (72, 780, "Annual report 2031", 10)]
        for n, body in enumerate(bodies, 1)
    ]
    document = convert(draw(path, *pages))
    assert blocks(document) == [FIRST, note[2], SECOND]
    starts = ("The river", "The county will", "1 The figures", "Work starts")
    assert [mark_at(document, document.pages, words) for words in starts] == [1, 2, 1, 3]


def test_similar_sentences_on_each_page_are_not_running_heads(path):
    texts = [f"Ward {n} flooded {n + 4} times." for n in range(1, 5)]
    pages = [[(72, 740, text, 10), *column(FIRST)] for text in texts]
    assert blocks(convert(draw(path, *pages)))[::2] == texts


def test_a_lone_page_in_a_narrow_column(path):
    text = "The wall along the old quay will protect some 12,000 homes in Lower Town."
    page = [(72, 790, "Flood report", 8), *column(text, width=22), (300, 40, "7-45", 10)]
    assert convert(draw(path, page)).text == text


def test_blank_pages_keep_the_count(path):
    document = convert(draw(path, [], column(FIRST), [], column(SECOND)))
    assert document.pages == [(0, 2), (len(FIRST) + 2, 4)]


@pytest.mark.parametrize("order", ["left first", "right first", "row by row"])
def test_columns_are_read_from_left_to_right(path, order):
    left, right = column(FIRST, width=36), column(SECOND, x=300, width=36)
    lines = {
        "left first": left + right,
        "right first": right + left,
        "row by row": sorted(left + right, key=lambda line: -line[1]),
    }[order]
    document = convert(draw(path, [*lines, (72, 740, "Flood report", 18)]))
    assert blocks(document) == ["Flood report", FIRST, SECOND]


def test_a_table_is_read_a_row_at_a_time(path):
    rows = [
        (f"Repairs to the wall in ward {name}", f"Paid by the county in {name}") for name in "ABCDE"
    ]
    page = [
        (x, 700 - 12 * n, cell, 10)
        for n, r in enumerate(rows)
        for x, cell in zip((72, 400), r, strict=True)
    ]
    assert blocks(convert(draw(path, page))) == [" ".join(row) for row in rows]


@pytest.mark.parametrize(
    ("end", "start", "whole"),
    [
        ("con-", "struction", "construction"),
        ("well-", "known", "well-known"),
        ("Anglo-", "French", "Anglo-French"),
        ("flood-", "proof", "flood-proof"),
    ],
)
def test_a_word_broken_at_a_line_end(path, end, start, whole):
    lines = [f"A flood-proof wall will stand beside the {end}", f"{start} yard."]
    page = [(72, 700 - 12 * n, line, 10) for n, line in enumerate(lines)]
    assert (
        convert(draw(path, page)).text == f"A flood-proof wall will stand beside the {whole} yard."
    )


def test_chinese_lines_join_without_spaces(path):
    text = "河水大约每十年淹没一次下城，市议会已经同意沿着码头修建一道防洪墙。"
    text += "县政府将承担三分之二的费用，其余部分由市里发行债券筹集。"
    # PDFium drops a lone character on a line if the system font that stands in has no glyph for it.
    lines = column(text, width=18)
    pages = [[*body, (280, 40, f"第 {n} 页", 9)] for n, body in ((1, lines[:2]), (2, lines[2:]))]
    document = convert(draw(path, *pages, font="STSong-Light"))
    assert (document.text, document.pages) == (text, [(0, 1), (36, 2)])


@pytest.mark.parametrize("seed", range(8))
def test_typeset_prose_comes_back_word_for_word(path, seed):
    rng = random.Random(seed)
    words = [*f"{FIRST} {SECOND}".replace(".", "").split(), "London", "2031"]
    sentences = [
        f"The {' '.join(rng.choices(words, k=rng.randint(6, 30)))} too." for _ in range(120)
    ]
    style = ParagraphStyle("body", leading=rng.choice([12, 15, 20]), spaceAfter=rng.choice([0, 8]))
    style.alignment, style.firstLineIndent = rng.choice([0, 4]), rng.choice([0, 18])
    count = 1 + seed % 2
    frames = [Frame(60 + 240 * n, 70, 470 / count, 690) for n in range(count)]

    def decorate(canvas, report):
        canvas.drawString(60, 800, "Quay works")
        canvas.drawString(300, 35, str(report.page))

    report = BaseDocTemplate(str(path), pageTemplates=[PageTemplate("", frames, decorate)])
    report.build([Paragraph(" ".join(sentences[n : n + 4]), style) for n in range(0, 120, 4)])
    document = convert(path)
    assert document.text.replace(".\n\n", ". ") == " ".join(sentences)
    assert not document.headings


def test_threads_may_read_at_once(path):
    draw(path, column(FIRST))
    with ThreadPoolExecutor(4) as pool:
        assert {document.text for document in pool.map(convert, [path] * 40)} == {FIRST}


def test_a_scan_and_a_password_are_named(path):
    with pytest.raises(QfsumError, match="scan; run OCR"):
        convert(draw(path, [], [(300, 40, "2", 10)]))
    with pytest.raises(QfsumError, match="needs a password"):
        convert(draw(path, column(FIRST), encrypt="secret"))
    only_against_edits = StandardEncryption("", "owner", canModify=0)
    assert convert(draw(path, column(FIRST), encrypt=only_against_edits)).text == FIRST


def test_limits_on_pages_and_unpacked_size(path, monkeypatch):
    monkeypatch.setattr(pdf, "MAX_PAGES", 2)
    with pytest.raises(QfsumError, match="limit of 2 pages"):
        convert(draw(path, *[column(FIRST)] * 3))
    stream = zlib.compress(b"q Q " * 13_000_000)
    with pytest.raises(QfsumError, match="unpacked page is over the limit of 50 MB"):
        convert(path, b"%PDF-1.4\n1 0 obj <</Filter/FlateDecode>> stream\n" + stream + b"endstream")
