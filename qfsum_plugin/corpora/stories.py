"""CNN/DailyMail as one file a story: `.story` files, and the titled `.summary.final` files."""

import hashlib
import re
import tarfile
import zipfile
from collections.abc import Iterable, Iterator
from pathlib import Path, PurePosixPath
from typing import IO

from qfsum_plugin.corpora.record import MAX_DOCUMENT_LENGTH
from qfsum_plugin.corpora.row import Row
from qfsum_plugin.corpora.textfile import DAMAGE, at_line, open_text
from qfsum_plugin.errors import QfsumError
from qfsum_plugin.files import is_compressed, suffix

STORY_SUFFIXES = (".story", ".summary.final")
_SECTION = re.compile(r"^\[SN\](\w+)\[SN\] *$", re.MULTILINE)
# Enough for the length check to refuse the story, at four bytes a character.
_MAX_BYTES = 4 * MAX_DOCUMENT_LENGTH + 8


def is_archive(path: str) -> bool:
    return suffix(path) in (".tar", ".tgz", ".zip")


def is_story(name: str) -> bool:
    name = (PurePosixPath(name).stem if is_compressed(name) else PurePosixPath(name).name).lower()
    return name.endswith(STORY_SUFFIXES) and not name.startswith("._")


def parse_story(content: str, name: str, where: str) -> Row:
    text = "\n".join(content.splitlines())
    story_id = PurePosixPath(name).name.partition(".")[0]
    if suffix(name) != ".final":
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
    with open_text(str(path)) as file:
        return parse_story(file.read(_MAX_BYTES), path.name, str(path))


def read_archive(path: str, inner_folder: str) -> Iterator[Row]:
    """Streams the stories under `inner_folder` without unpacking anything."""
    name = None
    try:
        for name, file in _members(path, inner_folder.strip("/")):
            content = file.read(_MAX_BYTES).decode("utf-8-sig", "surrogateescape")
            yield parse_story(content, name, f"{path}!{name}")
    except PermissionError:
        raise
    # zipfile raises RuntimeError for a password or a compression that it lacks.
    except (tarfile.TarError, zipfile.BadZipFile, RuntimeError, *DAMAGE) as error:
        raise QfsumError(f"{path} is damaged, encrypted or not an archive") from error
    if name is None:
        place = f"{path}!{inner_folder}" if inner_folder else path
        raise QfsumError(f"{place} holds no .story files; to read other files, unpack it first")


def _members(path: str, folder: str) -> Iterator[tuple[str, IO[bytes]]]:
    def wanted(name: str) -> bool:
        is_inside = PurePosixPath(name).is_relative_to(folder)
        return is_inside and is_story(name) and not is_compressed(name)

    if suffix(path) == ".zip":
        with zipfile.ZipFile(path) as zipped:
            yield from ((name, zipped.open(name)) for name in filter(wanted, zipped.namelist()))
        return
    with tarfile.open(path) as tar:
        for member in tar:
            if member.isfile() and wanted(member.name) and (file := tar.extractfile(member)):
                yield member.name, file


def read_url_list(lines: Iterable[str], path: str) -> Iterator[Row]:
    """The stories of one split, from `cnn_stories` and `dm_stories` beside the list's folder."""
    root = Path(path).absolute().parent.parent
    for number, line in enumerate(lines, 1):
        if not line.strip():
            continue
        digest = hashlib.sha1(line.strip().encode("utf-8", "surrogateescape")).hexdigest()
        places = (
            root / folder / (digest + ending)
            for folder in ("cnn_stories", "dm_stories", "cnn/stories", "dailymail/stories")
            for ending in STORY_SUFFIXES
        )
        if found := next(filter(Path.exists, places), None):
            yield read_story(found)
        else:
            problem = f"{digest}.story is in neither cnn_stories nor dm_stories under {root}"
            yield Row({"id": digest}, at_line(path, number), problem)
