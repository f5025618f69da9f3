"""CNN/DailyMail as one file a story: `.story` files, and the titled `.summary.final` files."""

import hashlib
import lzma
import re
import tarfile
import zipfile
import zlib
from collections.abc import Iterable, Iterator
from pathlib import Path, PurePosixPath

from qfsum_plugin.corpora.record import MAX_DOCUMENT_LENGTH, Row
from qfsum_plugin.corpora.textfile import at_line
from qfsum_plugin.errors import QfsumError

STORY_SUFFIXES = (".story", ".summary.final")
ARCHIVE_SUFFIXES = (".tar", ".tgz", ".tar.gz", ".tar.xz", ".tar.bz2", ".zip")
_SECTION = re.compile(r"^\[SN\](\w+)\[SN\] *$", re.MULTILINE)
# Enough for the length check to refuse the story, at four bytes a character.
_MAX_BYTES = 4 * MAX_DOCUMENT_LENGTH + 8


def parse_story(content: bytes, name: str, where: str) -> Row:
    text = "\n".join(content.decode("utf-8-sig", "surrogateescape").splitlines())
    story_id = PurePosixPath(name).name.partition(".")[0]
    if name.endswith(".story"):
        article, *highlights = text.split("@highlight")
        summary = [" ".join(highlight.split()) for highlight in highlights]
        return Row({"id": story_id, "document": article.strip(), "summary": summary}, where)
    _, *parts = _SECTION.split(text)
    sections = {
        section: [line.strip() for line in body.splitlines() if line.strip()]
        for section, body in zip(parts[::2], parts[1::2], strict=True)
    }
    if "JPStoryTokenizedLabelled" not in sections:
        return Row({"id": story_id}, where, "the section JPStoryTokenizedLabelled is missing")
    captions = (lines for key, lines in sections.items() if re.search("Image|Caption", key))
    fields = {
        "id": story_id,
        "document": [line.partition("\t")[0] for line in sections["JPStoryTokenizedLabelled"]],
        "summary": sections.get("JPHighlightsTokenized"),
        "title": " ".join(sections.get("TitleTokenized", [])),
        "captions": next(captions, []),
    }
    return Row(fields, where)


def read_story(path: Path) -> Row:
    with path.open("rb") as file:
        return parse_story(file.read(_MAX_BYTES), path.name, str(path))


def _is_story(name: str) -> bool:
    return name.endswith(STORY_SUFFIXES) and not PurePosixPath(name).name.startswith("._")


def story_files(folder: Path) -> list[Path]:
    return sorted(path for path in folder.rglob("*") if _is_story(path.name))


def read_archive(path: str, inner_folder: str) -> Iterator[Row]:
    """Streams the stories under `inner_folder` without unpacking anything."""

    def wanted(name: str) -> bool:
        return _is_story(name) and PurePosixPath(name).is_relative_to(inner_folder.strip("/"))

    try:
        if path.endswith(".zip"):
            with zipfile.ZipFile(path) as zipped:
                for name in filter(wanted, zipped.namelist()):
                    yield parse_story(zipped.open(name).read(_MAX_BYTES), name, f"{path}!{name}")
            return
        with tarfile.open(path) as tar:
            for member in tar:
                if member.isfile() and wanted(member.name) and (file := tar.extractfile(member)):
                    yield parse_story(file.read(_MAX_BYTES), member.name, f"{path}!{member.name}")
    except (tarfile.TarError, zipfile.BadZipFile, EOFError, lzma.LZMAError, zlib.error) as error:
        raise QfsumError(f"{path} is damaged or is not an archive") from error


def read_url_list(lines: Iterable[str], path: str) -> Iterator[Row]:
    """The stories of one split, from `cnn_stories` and `dm_stories` beside the list's folder."""
    root = Path(path).absolute().parent.parent
    for number, line in enumerate(lines, 1):
        if not line.strip():
            continue
        digest = hashlib.sha1(line.strip().encode("utf-8", "surrogateescape")).hexdigest()
        places = (
            root / folder / (digest + suffix)
            for folder in ("cnn_stories", "dm_stories", "cnn/stories", "dailymail/stories")
            for suffix in STORY_SUFFIXES
        )
        if found := next(filter(Path.exists, places), None):
            yield read_story(found)
        else:
            problem = f"{digest}.story is in neither cnn_stories nor dm_stories under {root}"
            yield Row({"id": digest}, at_line(path, number), problem)
