"""python -m benchmarks.documents FOLDER

FOLDER holds files of any format, and saved web pages, each beside an `.article` file with its main
text as HTML. Times are CPU times.
"""

import argparse
import email
import email.policy
import re
import tempfile
import textwrap
import time
from collections.abc import Callable
from functools import partial
from pathlib import Path

import docx
import lxml.html
import pypdfium2
import pysubs2
import trafilatura
from markdown_it import MarkdownIt
from reportlab.pdfgen.canvas import Canvas
from striprtf.striprtf import rtf_to_text

from benchmarks.harness import Rows, process
from qfsum_plugin import QfsumError, Summarizer
from qfsum_plugin.documents import read_documents

ARTICLE = Path(__file__).parent.parent / "fixtures" / "article.txt"


def _word_text(path: Path) -> list[str]:
    document = docx.Document(str(path))
    cells = [cell for table in document.tables for row in table.rows for cell in row.cells]
    return [each.text for each in (*document.paragraphs, *cells)]


def _mail_text(path: Path) -> str:
    message = email.message_from_bytes(path.read_bytes(), policy=email.policy.default)
    return message["subject"] + message.get_body(("plain", "html")).get_content()


LIBRARIES: dict[str, Callable[[Path], object]] = {
    ".html": lambda path: trafilatura.extract(path.read_bytes(), include_comments=False),
    ".pdf": lambda path: [p.get_textpage().get_text_range() for p in pypdfium2.PdfDocument(path)],
    ".docx": _word_text,
    ".rtf": lambda path: rtf_to_text(path.read_text()),
    ".md": lambda path: MarkdownIt().enable("table").render(path.read_text()),
    ".srt": lambda path: [cue.plaintext for cue in pysubs2.load(str(path))],
    ".eml": _mail_text,
}


def _read(path: Path) -> object:
    try:
        return list(read_documents(path))
    except QfsumError:
        return None


def _cpu_seconds(*works: Callable[[], object]) -> list[float]:
    """The best of five for each, taken in turns so that all meet the same load."""

    def once(work: Callable[[], object]) -> float:
        start = time.process_time()
        work()
        return time.process_time() - start

    return list(map(min, *([once(work) for work in works] for _ in range(5)), strict=True))


def _lines(count: int) -> list[str]:
    paragraphs = ARTICLE.read_text(encoding="utf-8").split("\n")
    lines = [line for paragraph in paragraphs for line in textwrap.wrap(paragraph, 90)]
    return (lines * count)[:count]


def write_pdf(path: Path, pages: int) -> Path:
    canvas, lines = Canvas(str(path)), iter(_lines(47 * pages))
    for page in range(1, pages + 1):
        canvas.setFont("Helvetica", 10)
        canvas.drawString(72, 800, "Annual report")
        for row in range(47):
            canvas.drawString(72, 750 - 14 * row, next(lines))
        canvas.drawString(300, 40, str(page))
        canvas.showPage()
    canvas.save()
    return path


def write_long_files(folder: Path) -> None:
    """About 30 pages in each format that is not a web page."""
    lines = _lines(1400)
    paragraphs = re.split(r"(?<=\.)\n", "\n".join(lines))
    word = docx.Document()
    for paragraph in paragraphs:
        word.add_paragraph(paragraph.replace("\n", " "))
    word.save(str(folder / "long.docx"))
    rtf = r"\par ".join(paragraphs).replace("\n", " ")
    (folder / "long.rtf").write_text(rf"{{\rtf1\ansi {rtf}}}")
    (folder / "long.md").write_text("\n\n".join(paragraphs))
    (folder / "long.eml").write_text("Subject: Report\n\n" + "\n\n".join(paragraphs))
    cues = pysubs2.SSAFile()
    cues.extend(pysubs2.SSAEvent(3000 * n, 3000 * n + 2900, text=x) for n, x in enumerate(lines))
    cues.save(str(folder / "long.srt"))
    write_pdf(folder / "long.pdf", 30)


def reading(folder: Path, scratch: Path) -> Rows:
    write_long_files(scratch)
    for label, root in (("given", folder), ("generated", scratch)):
        for suffix, library in LIBRARIES.items():
            if paths := [path for path in sorted(root.rglob(f"*{suffix}")) if _read(path)]:
                times = [_cpu_seconds(partial(_read, p), partial(library, p)) for p in paths]
                ours, theirs = map(sum, zip(*times, strict=True))
                work = f"Reading {len(paths)} {label} {suffix}, against its library alone"
                yield (
                    work,
                    f"{1e3 * ours:.1f} ms",
                    f"{1e3 * theirs:.1f} ms",
                    f"{ours / theirs:.2f}x",
                )


def long_pdfs(_: Path, scratch: Path) -> Rows:
    paths = [write_pdf(scratch / f"{pages}.pdf", pages) for pages in (300, 30)]
    long, short = _cpu_seconds(*(partial(_read, path) for path in paths))
    yield "Reading 300 pages, against 30", f"{long:.2f} s", f"{short:.2f} s", f"{long / short:.1f}x"


def long_summaries(_: Path, scratch: Path) -> Rows:
    paths = [write_pdf(scratch / f"{pages}.pdf", pages) for pages in (300, 30)]
    long, short = (process("qfsum", "summarize", path) for path in paths)
    ours, theirs = (f"{seconds:.1f} s, {peak:.0f} MB" for seconds, peak in (long, short))
    yield (
        "Summarizing 300 pages, against 30 (wall time)",
        ours,
        theirs,
        f"{long[0] / short[0]:.1f}x",
    )


def main_text(folder: Path, _: Path) -> Rows:
    letters = partial(re.compile(r"\W").sub, "")
    summarizer, found = Summarizer.load(), []
    for path in sorted(folder.rglob("*.article")):
        article = letters(lxml.html.fromstring(path.read_text(encoding="utf-8")).text_content())
        chosen = summarizer.summarize(path.with_suffix(".html"), num_sentences=5).selected
        found += [letters(sentence.text) in article for sentence in chosen]
    if found:
        share = f"{sum(found) / len(found):.1%}"
        yield "Chosen sentences that are the article's", f"{sum(found)} of {len(found)}", "", share


ROWS = {row.__name__: row for row in (main_text, reading, long_pdfs, long_summaries)}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--only", nargs="+", choices=ROWS, default=list(ROWS))
    args = parser.parse_args()
    print("| Work | qfsum | Baseline | Ratio |\n|---|---|---|---|")
    for name in args.only:
        with tempfile.TemporaryDirectory() as scratch:
            for row in ROWS[name](args.folder, Path(scratch)):
                print(f"| {' | '.join(row)} |", flush=True)


if __name__ == "__main__":
    main()
