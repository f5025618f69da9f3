"""The files of a folder that are read."""

from pathlib import Path

from qfsum_plugin.corpora.stories import is_story
from qfsum_plugin.documents import is_document
from qfsum_plugin.files import suffix

_TEXT_AND_RECORDS = (".txt", ".text", ".jsonl", ".ndjson", ".json", ".csv", ".tsv", ".parquet")
# Hidden files, the resource forks of a Mac's archives, and Word's lock files.
_NOT_THE_USERS = (".", "__MACOSX", "~$")


def list_folder(folder: Path) -> tuple[list[Path], int]:
    """The readable files at any depth, in order of their paths, and the count of the others."""
    found: list[Path] = []
    closed: list[OSError] = []
    for parent, folders, names in folder.walk(on_error=closed.append):
        folders[:] = [name for name in folders if not name.startswith(_NOT_THE_USERS)]
        found += [parent / name for name in names if not name.startswith(_NOT_THE_USERS)]
    readable = [path for path in found if _is_readable(path) and path.is_file()]
    stories = [path for path in readable if is_story(path.name)]
    if 2 * len(stories) >= len(readable):  # A corpus, whose notes and URL lists are not stories.
        readable = stories
    return sorted(readable), len(found) + len(closed) - len(readable)


def _is_readable(path: Path) -> bool:
    return is_story(path.name) or is_document(path) or suffix(path) in _TEXT_AND_RECORDS
