import contextlib
import hashlib
import importlib.util
import json
import random
import shutil

import pyarrow
import pyarrow.parquet
import pytest
from conftest import FIXTURES

from qfsum_plugin import QfsumError
from qfsum_plugin.corpora import textfile
from qfsum_plugin.corpora.corpus import Corpus
from qfsum_plugin.corpora.reading import read_rows
from qfsum_plugin.corpora.record import Record, Row
from qfsum_plugin.files import opener

DOCUMENT = 'Café prices rose, "sharply". Nobody knows why.'
SUMMARY = ["Prices rose.", "It is a mystery."]
LINE = json.dumps({"id": "7", "document": DOCUMENT, "summary": SUMMARY}, ensure_ascii=False)
QUOTED = '"' + DOCUMENT.replace('"', '""') + '"'
STORY = f"{DOCUMENT}\n\n@highlight\n\n{SUMMARY[0]}\n\n@highlight\n\n{SUMMARY[1]}\n"
TEXT = " ".join(SUMMARY)


def records(path):
    return [Record.parse(row) for row in read_rows(str(path))]


def problems(path):
    found = []
    for number, row in enumerate(read_rows(str(path)), 1):
        try:
            Record.parse(row)
            found.append(None)
        except QfsumError as error:
            found.append(row.explain(number, error))
    return found


def saved(folder, name, content):
    data = content if isinstance(content, bytes) else content.encode()
    (folder / name).parent.mkdir(parents=True, exist_ok=True)
    with opener(name)(folder / name, "wb") as file:
        file.write(data)
    return folder / name


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("a.jsonl", LINE),
        ("a.jsonl.gz", f"\ufeff\r\n{LINE}\r\n  \r\n"),
        ("no_suffix", LINE),
        ("a.jsonl", json.dumps({"id": 7, "document": DOCUMENT, "summary": TEXT, "query": None})),
        ("a.jsonl", json.dumps({"id": "7", "article": DOCUMENT, "highlights": "\n".join(SUMMARY)})),
        ("a.csv", f'id,article,highlights\n7,{QUOTED},"{SUMMARY[0]}\n{SUMMARY[1]}"\n'),
        ("a.csv", f"\ufeffsep=;\r\nID; Document ;Summary;\r\n;;;\r\n7;{QUOTED};{TEXT};\r\n"),
        ("a.csv", f"My articles,,\n\nid,document,summary,_notes\n7,{QUOTED},{TEXT},x\n"),
        ("a.tsv", f"id\tdocument\tsummary\n7\t{DOCUMENT}\t{TEXT}\n"),
        ("a.jsonl.zst", LINE),
        ("a.json", f"[{LINE}]"),
        ("a.json", json.dumps(json.loads(LINE), indent=2)),
        ("no_suffix", json.dumps([json.loads(LINE)], indent=2)),
        ("no_suffix", f"id,document,summary\n7,{QUOTED},{TEXT}\n"),
        ("a.txt", f"Id\tText\tSummary\n7\t{DOCUMENT}\t{TEXT}\n"),
        ("a.csv", f"id,url,Location,context,summary,query_id\n7,x,y,{QUOTED},{TEXT},z\n"),
        ("a.csv", f"id,article,text,summary\n7,,{QUOTED},{TEXT}\n"),
        ("7.STORY", STORY),
        ("7.story.gz", STORY),
        ("7.story", STORY),
        ("7.story", "\ufeff" + STORY.replace("\n", "\r\n")),
    ],
)
def test_every_form_gives_the_same_record(tmp_path, name, content):
    (record,) = records(saved(tmp_path, name, content))
    assert (str(record.id), record.document, record.summary) == ("7", DOCUMENT, SUMMARY)


def test_pairs_with_no_header(tmp_path):
    raw = '"大桥"通车\t"新大桥"今天正式通车，全长三公里。\n票价公布\t全程票价最高六元。\n'
    quoted = raw.replace('"', '""').replace("\t", '"\t"').replace("\n", '"\n"')
    first, second = records(saved(tmp_path, "a.tsv", raw))
    assert (first.summary, first.document) == (['"大桥"通车'], '"新大桥"今天正式通车，全长三公里。')
    assert records(saved(tmp_path, "b.tsv", f'"{quoted[:-1]}')) == [first, second]
    assert records(saved(tmp_path, "a.txt", raw)) == [first, second]
    swapped = "".join(f"{r.document}\t{r.summary[0]}\n" for r in (first, second))
    swapped += "下雨了。\t今天下了一场雨\n"
    with pytest.raises(QfsumError, match=r"line 1: .* the first column is the longer"):
        records(saved(tmp_path, "c.tsv", swapped))


def test_parquet(tmp_path):
    table = pyarrow.table({"id": ["7"], "article": [DOCUMENT], "highlights": ["\n".join(SUMMARY)]})
    pyarrow.parquet.write_table(table, tmp_path / "a.parquet")
    assert records(tmp_path / "a.parquet") == records(saved(tmp_path, "a.jsonl", LINE))


@pytest.mark.parametrize("kind", ["gztar", "zip"])
def test_stories_in_a_folder_of_an_archive(tmp_path, kind):
    saved(tmp_path, "cnn/train/a.story", STORY)
    saved(tmp_path, "cnn/val/b.story", STORY)
    archive = shutil.make_archive(tmp_path / "stories", kind, tmp_path, "cnn")
    assert [record.id for record in records(f"{archive}!cnn/val")] == ["b"]
    assert [record.id for record in records(tmp_path / "cnn")] == ["a", "b"]


def test_url_list_with_titles_joined_by_id(tmp_path):
    digest = hashlib.sha1(b"http://example.org/a").hexdigest()
    story = saved(tmp_path, f"dm_stories/{digest}.story", STORY)
    urls = saved(tmp_path, "url_lists/all_val.txt", "http://example.org/a\n")
    titles = saved(tmp_path, "titles.csv", f'id,title,captions\n{digest},Prices,"A cup\nA till"\n')
    corpus = Corpus(str(urls), titles=str(titles))
    ((_, row),) = corpus.rows()
    record = Record.parse(row)
    assert (record.query_from("title"), record.query_from("caption")) == ("Prices", "A cup")
    before = corpus.fingerprint()
    story.write_text("Changed. " + STORY)
    assert corpus.fingerprint() != before


def test_sectioned_stories(tmp_path):
    content = (
        "[SN]TitleTokenized[SN]\nprices up\n\n[SN]JPStoryTokenizedLabelled[SN]\n"
        "prices rose .\t1\nwhy ?\t0\n\n[SN]JPHighlightsTokenized[SN]\nthey rose\n"
    )
    (record,) = records(saved(tmp_path, "x.summary.final", content))
    assert record.document == ["prices rose .", "why ?"]
    assert (record.title, record.summary) == ("prices up", ["they rose"])


def test_lcsts_keeps_bare_markup_and_names_a_malformed_record(tmp_path):
    good = (
        "<doc id=0>\n<summary>\nA&B<2\n</summary>\n<short_text>\n一<BR/>二\n</short_text>\n</doc>\n"
    )
    path = saved(tmp_path, "PART_I.txt", good + "<doc id=1>\n<summary>\n三\n" + good)
    assert problems(path) == [None, f"record 2: </summary> is missing ({path}, line 9)", None]
    first = Record.parse(next(read_rows(str(path))))
    assert (first.document, first.summary) == ("一\n二", ["A&B<2"])


def test_lcsts_filters_and_copies(tmp_path):
    rated = str(FIXTURES / "lcsts.val.txt")
    assert [row.id for _, row in Corpus(rated, min_rating=3).rows()] == ["0", "2", "3"]
    pairs = "".join(f"{r.summary[0]}\t{r.document}\n" for r in records(rated)[:2])
    copy = str(saved(tmp_path, "copy.tsv", pairs))
    assert [row.id for _, row in Corpus(rated, exclude=copy).rows()] == ["2", "3"]


@pytest.mark.parametrize(
    ("line", "cause"),
    [
        (b'{"document": "caf\xe9"}', "not UTF-8"),
        (b'{"document": "cut', "not valid JSON"),
        (b"[" * 100_000, "not valid JSON"),
        (b'["a"]', "one object"),
        (b'{"document": " "}', "'document' is empty"),
        (b'{"body": "a"}', "'document' is missing; the record has 'body'"),
        (b'{"article": "a", "text": "b"}', "'article' and 'text' both stand for the document"),
        (b'{"document": "a", "min_relevance": 2}', "from 0 to 1"),
        (b'{"document": 5}', "must be text"),
        (b'{"document": "a", "num_sentences": 0}', "1 or more"),
        (b'{"document": "a", "num_sentences": 2, "ratio": 0.5}', "one length"),
        (b'{"document": "a", "focus": NaN}', "from 0 to 1"),
        (b'{"document": ["a"], "salience_labels": [1, 0]}', "one a sentence"),
        (b'{"document": "a", "format_version": 2}', "upgrade"),
        (b'{"document": "' + b"a" * 2_000_001 + b'"}', "limit is 2,000,000"),
        (b'{"document": "a", "query": "' + b"a" * 10_001 + b'"}', "limit is 10,000"),
        (b"x" * (2 * textfile.MAX_LINE_LENGTH + 9), "over 16,000,000"),
    ],
    ids=lambda value: repr(value[:30]),
)
def test_a_bad_line_is_named_and_costs_only_itself(tmp_path, line, cause):
    path = saved(tmp_path, "a.jsonl", b"\n".join([LINE.encode(), b"", line, LINE.encode()]))
    before, problem, after = problems(path)
    assert (before, after) == (None, None)
    assert cause in problem
    assert problem.endswith(f"({path}, line 3)")


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        ("document,qeury\na,b\n", "unknown column 'qeury'; rename"),
        ("document,Max-Words\na,5\n", "rename it to 'max_words'"),
        ("id,kind,body\n1,article,Rain fell.\n", "must name the columns"),
        ("body\na\n", "must name the columns"),
        ("document\na\n".encode("utf-16"), "save the file as UTF-8"),
    ],
)
def test_an_ambiguous_table_is_refused(tmp_path, content, cause):
    with pytest.raises(QfsumError, match=cause):
        records(saved(tmp_path, "a.csv", content))


def test_an_unquoted_comma_is_not_a_shorter_document(tmp_path):
    assert "more cells" in problems(saved(tmp_path, "a.csv", "document\nYes, we can.\n"))[0]


def test_numbers_as_spreadsheets_write_them(tmp_path):
    found = records(saved(tmp_path, "a.txt", "document;ratio\nRain.;0,5\nSnow.;０．２５\n"))
    assert [record.request.ratio for record in found] == [0.5, 0.25]
    assert records(saved(tmp_path, "b.txt", "id,document,date\n")) == []


def test_an_unclosed_quote_names_the_lines_that_it_takes(tmp_path):
    content = 'id,document\n1,Rain.\n2,"Snow.\n3,Hail.\n4,"Fog."\n5,Sun.\n'
    before, problem, after = problems(saved(tmp_path, "a.csv", content))
    assert (before, "lines 3 to 5 were not read" in problem, after) == (None, True, None)


@pytest.mark.parametrize(
    "text",
    [
        "Text, images, maps\nThe first, second, third.\n",
        "It lacks form, content, and style. Nobody\nread it, bought it, or cared.\n",
        "Context\nThe mill closed.\n",
        "Alice:\tAre we ready?\nBob:\tYes.\n",
        "Alice\tAre we ready?\nBob\tYes.\nAlice\tThen go.\n",
        "1.\tOpen the lid.\n2.\tPour.\n",
        "\tThe mill closed.\n\tNobody came.\n",
        "[1] The mill closed.\n",
        "今天下雨,明天放晴\n后天刮风,气温下降\n",
    ],
)
def test_prose_is_not_taken_for_a_table(tmp_path, text):
    assert [record.document for record in records(saved(tmp_path, "a.txt", text))] == [text]


@pytest.mark.parametrize(
    ("name", "content", "cause"),
    [
        ("a.txt", "id,body\n1,Rain fell.\n", "must name the columns"),
        ("a.txt", "<!DOCTYPE html><p>Rain fell.", "save it as a .html file"),
        ("a", "%PDF-1.4\n1 0 obj", "save it as a .pdf file"),
        ("a.bin", "\x7fELF\x02\x01", "binary"),
        ("a.html.gz", "<p>Rain fell.", "unpack it first"),
        ("a.json", f'[\n{LINE},\n{{"document": }}\n]', "line 3: not valid JSON"),
        ("a.json", f"[\n{LINE},", "cut off"),
    ],
)
def test_what_is_not_prose_is_never_read_as_prose(tmp_path, name, content, cause):
    with pytest.raises(QfsumError, match=cause):
        records(saved(tmp_path, name, content))


def test_squads_names_count_unless_the_record_has_qfsums_own():
    squad = {"question": "Who?", "context": "Rain."}
    own = squad | {"query": "Why?", "document": "Snow."}
    parsed = [Record.parse(Row(fields)) for fields in (squad, own)]
    assert [(r.query, r.document) for r in parsed] == [("Who?", "Rain."), ("Why?", "Snow.")]


def test_only_lcsts_loses_its_low_ratings_by_custom(tmp_path, caplog):
    reviews = "".join(f'{{"text": "{text}", "rating": 1}}\n' for text in ("Poor.", "质量很差。"))
    path = f"{saved(tmp_path, 'a.jsonl', reviews)},{FIXTURES / 'lcsts.val.txt'}"
    kept = [row.id for _, row in Corpus(path, lcsts_custom=True).rows()]
    assert kept == [None, None, "0", "2", "3"]
    assert "Left out 1 records" in caplog.text


def test_parquet_without_its_library_gives_the_lines_to_type(tmp_path, monkeypatch):
    monkeypatch.setattr(importlib.util, "find_spec", lambda name: None)
    with pytest.raises(QfsumError, match="pip install"):
        records(saved(tmp_path, "a.parquet", ""))


@pytest.mark.parametrize("name", ["a.jsonl", "a.json", "a.csv", "a.tsv", "a.txt", "a.story"])
def test_damaged_files_raise_only_our_error(tmp_path, name):
    rng = random.Random(name)
    sources = [
        LINE,
        f"[\n{LINE}]",
        f"id,document\n7,{QUOTED}\n",
        STORY,
        (FIXTURES / "lcsts.val.txt").read_text(),
    ]
    parsed = 0
    for _ in range(300):
        data = bytearray(rng.choice(sources).encode())
        for _ in range(rng.randint(0, 4)):
            start = rng.randrange(len(data))
            data[start : start + rng.randint(0, 6)] = rng.choices(b'\0\xff\n\r\t",<>{}[]1', k=2)
        with contextlib.suppress(QfsumError):
            parsed += problems(saved(tmp_path, name, bytes(data))).count(None)
    assert parsed > 0


def test_fields_of_any_type_raise_only_our_error():
    rng = random.Random(0)
    values = [None, True, 0, 2, 0.5, 1e999, "", "a", [], ["a"], [1], [[0]], [None], {}, {"a": 1}]
    names = [*Record.__annotations__, "num_sentences", "ratio", "focus", "format_version"]
    parsed = 0
    for _ in range(3000):
        fields = {"document": ["a"]} | {name: rng.choice(values) for name in rng.sample(names, 2)}
        with contextlib.suppress(QfsumError):
            parsed += bool(Record.parse(Row(fields)))
    assert 0 < parsed < 3000
