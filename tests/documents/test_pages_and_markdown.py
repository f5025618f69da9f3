import pytest
from reading_files import blocks, convert, headings

from qfsum_plugin import QfsumError

ENGLISH = [
    "The river floods the lower town about once in ten years, and the café on the quay has been "
    "rebuilt three times since it opened. Its owner says that he won’t do it again.",
    "The council agreed on Tuesday to build a wall, at a cost of £9 million. The county will pay "
    "two thirds, and the town will borrow the rest over thirty years.",
]
CHINESE = [
    "河水大約每十年淹沒一次下城，碼頭上的咖啡館開業以來已經重建了三次。" * 4,
    "市議會星期二同意修建一道防洪牆，縣政府將承擔三分之二的費用。" * 4,
]


def page(paragraphs, charset):
    first, second = paragraphs
    return f"""<!doctype html><html><head><meta charset="{charset}">
    <title>A wall at last | News</title>
    <script>var menu = "Subscribe today.";</script></head><body><nav><a href="/">Home page</a></nav>
    <article><h1>A wall at last</h1><p>By Our Desk</p>
    <p>{first[:9]}<b>{first[9:20]}</b>{first[20:]}<sup><a href="#note">[1]</a></sup></p>
    <figure><img src="quay.png"><figcaption>The quay in flood.</figcaption></figure>
    <pre><code>rm -r build. Then make</code></pre><p>{second}</p>
    <table><tr><td>Wall<td>9 million<tr><td>Pumps<td>1 million</table></article>
    <div id="comments"><p>A reader thinks that this is all a waste of money.</p></div>
    <footer><p>All rights reserved.</p></footer></body></html>""".replace("\n", "\r\n")


@pytest.mark.parametrize(
    ("paragraphs", "declared", "encoding"),
    [
        (ENGLISH, "utf-8", "utf-8"),
        (ENGLISH, "iso-8859-1", "cp1252"),
        (ENGLISH, "unicode", "utf-16"),
        (ENGLISH, "windows-1252", "utf-8-sig"),
        (CHINESE, "gb2312", "gbk"),
        (CHINESE, "big5", "big5"),
        (CHINESE, "", "gbk"),
    ],
)
def test_a_page_gives_its_main_text(tmp_path, paragraphs, declared, encoding):
    document = convert(tmp_path / "a.HTM", page(paragraphs, declared), encoding)
    assert headings(document) == ["A wall at last", "By Our Desk"]
    assert blocks(document)[2:] == [*paragraphs, "Wall; 9 million", "Pumps; 1 million"]
    assert document.title == "A wall at last"


def test_a_fragment_and_a_page_made_by_scripts(tmp_path):
    assert (
        convert(tmp_path / "a.html", "<p>It rained &amp; hailed.</p>").text == "It rained & hailed."
    )
    with pytest.raises(QfsumError, match="no main text"):
        convert(tmp_path / "a.html", "<html><body><script>render('Hello.')</script></body></html>")


@pytest.mark.parametrize(
    ("source", "expected"),
    [
        ("**Back up** [the\nsettings](a.b) with `cp a*b`.", ["Back up the settings with cp a*b."]),
        ("A.\n\n```sh\nrm. Then\n```\n\n    indented code\n\n$$\nx^2\n$$\n\nB.", ["A.", "B."]),
        ("| Step | Min |\n|---|---|\n| *Copy* | 5 |", ["Step; Min", "Copy; 5"]),
        ("- [x] one\n  - two\n\n1. three", ["one", "two", "three"]),
        ("> [!NOTE]\n> It is ~~not~~ due.[^1]\n\n[^1]: In May.", ["It is due.", "In May."]),
        ("![badge](a.svg) <!-- hidden -->\n\n<p>Tom &amp; <b>Al</b>.</p>", ["Tom & Al."]),
        (
            "!!! note\n\n    Back up.\n\n:::tip\nSee [[a|the map]].\n:::",
            ["Back up.", "See the map."],
        ),
        ("**注意：**请先\n备份。", ["注意：请先备份。"]),
        ("---\nIt costs $5 or $6.\n\n---\nMore.", ["It costs $5 or $6.", "More."]),
        (
            "The wall was built by the firm of\n张伟 last spring.",
            ["The wall was built by the firm of 张伟 last spring."],
        ),
        ("+++\ndraft = true\n+++\nText.", ["Text."]),
    ],
)
def test_markdown_gives_only_prose(tmp_path, source, expected):
    assert blocks(convert(tmp_path / "a.md", source)) == expected


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "cp1252"])
def test_markdown_as_windows_saves_it(tmp_path, encoding):
    source = '---\r\ntitle: "Setup"\r\n---\r\n## First {#a}\r\n\r\nThe café’s\r\nshut.\r\n'
    document = convert(tmp_path / "a.md", source, encoding)
    assert blocks(document) == ["First", "The café’s shut."]
    assert (document.title, headings(document)) == ("Setup", ["First"])
