import zipfile

import docx
import pytest
from docx.oxml import parse_xml
from docx.oxml.ns import nsdecls
from reading_files import blocks, convert, headings

from qfsum_plugin import QfsumError
from qfsum_plugin.documents import word


def run(text, properties=""):
    return f'<w:r><w:rPr>{properties}</w:rPr><w:t xml:space="preserve">{text}</w:t></w:r>'


def save(path, body):
    document = docx.Document()
    document.element.body[:] = parse_xml(f"<w:body {nsdecls('w')}>{body}</w:body>")[:]
    document.save(path)
    return path


def rewrite(path, change):
    with zipfile.ZipFile(path) as source:
        parts = {name: change(name, source.read(name)) for name in source.namelist()}
    with zipfile.ZipFile(path, "w", zipfile.ZIP_DEFLATED) as target:
        for name, content in parts.items():
            target.writestr(name, content)
    return path


def test_word_paragraphs_lists_and_tables_in_order(tmp_path):
    source = docx.Document()
    source.sections[0].header.paragraphs[0].text = "Running head"
    source.add_heading("防洪墙", 1)
    source.add_comment(source.add_paragraph("县政府付款。").runs, "A comment")
    table = source.add_table(3, 2)
    table.cell(0, 0).merge(table.cell(0, 1)).text = "Costs"
    table.cell(1, 0).text, table.cell(1, 1).text = "Wall", "9 million"
    table.cell(2, 0).text = "It is high."
    table.cell(2, 0).add_paragraph("It is long.")
    source.add_paragraph("Sandbags\tfirst\nPumps next", "List Bullet")
    source.save(tmp_path / "a.docx")
    document = convert(tmp_path / "a.docx")
    assert blocks(document) == [
        *("防洪墙", "县政府付款。", "Costs", "Wall; 9 million", "It is high.", "It is long."),
        *("Sandbags first", "Pumps next"),
    ]
    assert headings(document) == [document.title] == ["防洪墙"]


def test_word_reads_as_with_changes_accepted(tmp_path):
    box = (
        f"<w:r><w:pict><w:txbxContent><w:p>{run('In a box.')}</w:p></w:txbxContent></w:pict></w:r>"
    )
    body = f"""<w:sdt><w:sdtContent><w:p>{run("The wall costs ")}{box}
        <w:del><w:r><w:delText>five</w:delText></w:r></w:del><w:ins>{run("nine")}</w:ins>
        <w:moveFrom>{run("moved")}</w:moveFrom>{run("hidden", "<w:vanish/>")}
        <w:r><w:instrText>INCLUDETEXT other.docx</w:instrText></w:r>
        <w:hyperlink>{run(" million.", '<w:vanish w:val="0"/>')}</w:hyperlink>
        </w:p></w:sdtContent></w:sdt>"""
    document = convert(save(tmp_path / "a.docx", body))
    assert blocks(document) == ["The wall costs nine million.", "In a box."]


def test_word_strict_files(tmp_path):
    def make_strict(_, content):
        for name in (b"wordprocessingml", b"officeDocument"):
            old = b"schemas.openxmlformats.org/%s/2006" % name
            content = content.replace(old, b"purl.oclc.org/ooxml/" + name)
        return content

    path = rewrite(save(tmp_path / "a.docx", f"<w:p>{run('It rained.')}</w:p>"), make_strict)
    assert convert(path).text == "It rained."


def test_word_opens_no_other_file(tmp_path):
    (tmp_path / "other.txt").write_text("private")
    entity = f'<!DOCTYPE d [<!ENTITY e SYSTEM "{(tmp_path / "other.txt").as_uri()}">]><w:document '

    def add_entity(_, content):
        return content.replace(b"<w:document ", entity.encode()).replace(b"HERE", b"&e;")

    path = rewrite(save(tmp_path / "a.docx", f"<w:p>{run('It rained.HERE')}</w:p>"), add_entity)
    assert convert(path).text == "It rained."


def test_word_limits_text_but_not_pictures(tmp_path, monkeypatch):
    monkeypatch.setattr(word, "MAX_UNPACKED_MEGABYTES", 2)
    path = save(tmp_path / "a.docx", f"<w:p>{run('It rained.')}</w:p>")
    rewrite(path, lambda name, content: content + b" " * 3_000_000 * name.endswith(".jpeg"))
    assert convert(path).text == "It rained."
    rewrite(path, lambda name, content: content + b" " * 3_000_000 * name.endswith("document.xml"))
    with pytest.raises(QfsumError, match="unpacked text is over the limit of 2 MB"):
        convert(path)


def test_word_with_a_password(tmp_path):
    with pytest.raises(QfsumError, match="needs a password"):
        convert(tmp_path / "a.docx", b"\xd0\xcf\x11\xe0\xa1\xb1\x1a\xe1" + bytes(500))


@pytest.mark.parametrize(
    ("body", "expected"),
    [
        (r"The caf\'e9 shut.\par It\rquote s sold.", ["The café shut.", "It’s sold."]),
        ("The café shut.\\\r\nIt is so\r\nld.", ["The café shut.", "It is sold."]),
        (r"\ansicpg936 \'cf\'c2\'d3\'ea\u20102?\u12290?", ["下雨了。"]),
        (r"We won \u-10179?\u-8704?.", ["We won 😀."]),
        (r"It costs {\deleted\revauthdel1 five {\b or six}}{\revised nine}.", ["It costs nine."]),
        (r"It \b\deleted never \deleted0 rained\v  secretly\plain .", ["It rained."]),
        (r"It rained{\*\atnid A}\chatn{\*\annotation\pard\plain Did it?}.", ["It rained."]),
        (
            r'See {\field{\*\fldinst{HYPERLINK "http://a.example"}}{\fldrslt{\ul the map}}}.',
            ["See the map."],
        ),
        (r"{\listtext\pard\plain \'b7\tab}Sand\par{\listtext 2.\tab}Pumps", ["Sand", "Pumps"]),
        (
            r"\trowd\cellx9 Wall\cell 9 | 10\cell\row Quay\cell 2\cell\row",
            ["Wall; 9 | 10", "Quay; 2"],
        ),
        (r"A{\pict\bin3 }{}} \{b\} c\\v.", [r"A {b} c\v."]),
        (r"The wall is\line very high.", ["The wall is very high."]),
    ],
)
def test_rtf(tmp_path, body, expected):
    source = r"{\rtf1\ansi{\fonttbl{\f0\fcharset0 Arial;}}{\header Head\par}" + body + "}\0"
    assert blocks(convert(tmp_path / "a.rtf", source, "cp1252")) == expected


def test_rtf_fonts_keep_their_own_character_sets(tmp_path):
    fonts = r"{\fonttbl{\f0\froman Times;}{\f1\fnil\fcharset134 SimSun;}}"
    source = r"{\rtf1\ansi" + fonts + r"\f0 Caf\'e9 \f1\'cf\'c2\'d3\'ea}"
    assert convert(tmp_path / "a.rtf", source).text == "Café 下雨"


def test_rtf_headings_and_a_cut_file(tmp_path):
    source = r"{\rtf1\pard\outlinelevel0 Floods\par\pard It rained.\par}"
    assert headings(convert(tmp_path / "a.rtf", source)) == ["Floods"]
    with pytest.raises(QfsumError, match="ends in the middle"):
        convert(tmp_path / "a.rtf", source[:-9])
