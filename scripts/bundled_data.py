"""Mixes the bundled model's training data, and cuts its validation sets from it.

    python scripts/bundled_data.py DATA OUT

DATA holds `cnn_stories.tar.xz` and each `NAME.train.jsonl.gz` that is named below.
"""

import random
import re
import sys
import zlib
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Any

from qfsum_plugin.corpora.jsonl import dump_line
from qfsum_plugin.corpora.reading import read_rows

Record = dict[str, Any]

# How many records each stage takes. A small set is taken again if it has fewer.
RELEVANCE = {
    "questions_en": 4000,
    "questions_zh": 3800,
    "qed": 1990,
    "dureader": 2830,
    "hotpot": 600,
    "fairytale": 1200,
    "covidqa": 250,
    "trials": 150,
    "medquad": 400,
    "wiki_aspect": 1200,
    "qmsum": 600,
    "vcsum": 116,
    "paper_parts": 600,
    "cnn": 700,
    "cnndm_more": 700,
    "titled_news": 300,
    "csl": 300,
}
SALIENCE = {
    "cnn": 4000,
    "cnndm_more": 2600,
    "titled_news": 900,
    "csl": 4000,
    "scitldr": 1500,
    "pmc": 120,
    "wiki_lead": 150,
    "meetings": 300,
    "vcsum": 116,
}
# The validation sets that choose each stage's best checkpoint.
WATCHED = {
    "relevance": ("questions_en", "questions_zh", "dureader"),
    "salience": ("cnndm_more", "csl"),
}
# The percentage of the documents that is held out, where 6 would be too few.
HELD_OUT = {"cnndm_more": 14, "dureader": 12, "hotpot": 10, "qed": 10, "qmsum": 10, "vcsum": 10}
# What people ask of a paper, and the words by which an abstract's sentence shows that it answers.
PAPER_PARTS = {
    r"\b(however|challeng|difficult|problem|limitation|fail|suffer|lack|remains?|unfortunately)": (
        "What problem does it address?|the problem|motivation|What is difficult about the task?|"
        "challenges|Why is this work needed?|limitations of earlier work|the gap in prior research"
    ),
    r"\b(we (\w+ )?(propos|introduc|present|develop|design|us|train|appl)|our (\w+ )?\w+ uses)": (
        "What method do they use?|the method|What do the authors propose?|How does it work?|"
        "proposed model|approach|How do they solve it?|their technique and contribution"
    ),
    r"\b(results|outperform|experiments|achiev|we (\w+ )?(show|find|demonstrate)|improves)": (
        "What were the results?|results|What did they find?|main findings|How well does it work?|"
        "experimental outcomes|conclusions|What do the experiments show?"
    ),
}


def is_held_out(name: str, record: Record) -> bool:
    """By one of the document's sentences, so that its other excerpts mostly fall the same way."""
    document = record["document"]
    key = document[:200] if isinstance(document, str) else min(document, key=checksum)
    return checksum(key + "x") % 100 < HELD_OUT.get(name, 6)


def checksum(text: str) -> int:
    return zlib.crc32(text.encode())


def paper_parts(abstracts: Iterable[Record], rng: random.Random) -> Iterator[Record]:
    """Labelled by rule. A sentence that shows two parts counts as the later one."""
    for abstract in abstracts:
        parts = [
            next((cue for cue in reversed(PAPER_PARTS) if re.search(cue, sentence.lower())), None)
            for sentence in abstract["document"]
        ]
        if set(PAPER_PARTS) <= set(parts):
            for cue, queries in PAPER_PARTS.items():
                yield {
                    "document": abstract["document"],
                    "query": rng.choice(queries.split("|")),
                    "annotations": [[index for index, part in enumerate(parts) if part == cue]],
                }


def meeting_excerpts(meetings: Iterable[Record], rng: random.Random) -> Iterator[Record]:
    """The turns around what a summary is about, from a random start, since any turn may matter."""
    for meeting in meetings:
        if evidence := meeting["annotations"][0]:
            start = max(0, min(evidence) - rng.randrange(30))
            turns = meeting["document"][start : start + 60]
            yield {"document": turns, "summary": meeting["summary"]}


def read_sets(data: Path, held_out: bool) -> dict[str, list[Record]]:
    rng = random.Random(0)
    stories = read_rows(f"{data / 'cnn_stories.tar.xz'}")
    sets: dict[str, list[Record]] = {
        "cnn": [row for row in stories if row["document"] and ("val/" in row.where) == held_out]
    }
    for name in sorted({*RELEVANCE, *SALIENCE} - {"cnn", "paper_parts", "meetings"}):
        rows = read_rows(str(data / f"{name}.train.jsonl.gz"))
        sets[name] = [row for row in rows if is_held_out(name, row) == held_out]
    for records in sets.values():
        rng.shuffle(records)
    sets["paper_parts"] = list(paper_parts(sets["scitldr"], rng))
    sets["meetings"] = list(meeting_excerpts(sets["qmsum"], rng))
    return sets


def write(path: Path, records: Iterable[Record]) -> None:
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text("".join(map(dump_line, records)), encoding="utf-8")


def main(data: Path, out: Path) -> None:
    training, validation = read_sets(data, held_out=False), read_sets(data, held_out=True)
    for stage, counts in (("relevance", RELEVANCE), ("salience", SALIENCE)):
        mixed = [each for name, count in counts.items() for each in (training[name] * 2)[:count]]
        random.Random(1).shuffle(mixed)
        write(out / f"{stage}.jsonl", mixed)
        watched = [each for name in WATCHED[stage] for each in validation[name][:40]]
        write(out / f"{stage}.validation.jsonl", watched)
    for name, records in validation.items():
        write(out / "validation" / f"{name}.jsonl", records)


if __name__ == "__main__":
    main(*map(Path, sys.argv[1:]))
