"""Mixes the bundled model's training data, and cuts its validation sets from it.

    python scripts/bundled_data.py DATA OUT

DATA holds `cnn_stories.tar.xz` and each `NAME.train.jsonl.gz` that is named below.
"""

import itertools
import random
import sys
import zlib
from collections.abc import Iterable
from pathlib import Path

import derived_data as derived
from derived_data import Record
from untokenizing import usual_spellings

from qfsum_plugin.corpora.jsonl import dump_line
from qfsum_plugin.corpora.reading import read_rows

# How many records each stage takes. A set is taken again if it has fewer, and each copy is then
# varied in its own way.
RELEVANCE = {
    "questions_en": 18000,
    "questions_zh": 21000,
    "squad1": 14000,
    "qed": 4000,
    "dureader": 5600,
    "hotpot": 2400,
    "fairytale": 7000,
    "covidqa": 1500,
    "trials": 1100,
    "medquad": 3000,
    "wiki_aspect": 4000,
    "wiki_searches": 10000,
    "qmsum": 1960,
    "vcsum": 350,
    "paper_parts": 2000,
    "cnn": 6000,
    "cnndm_more": 3800,
    "titled_news": 1400,
    "csl": 2000,
}
# In this order: the salience teacher is fitted to the first two, and labels the first seven.
SALIENCE = {
    "cnndm_restored": 1920,
    "cnn": 6600,
    "cnndm_excerpts": 11000,
    "cnn_excerpts": 12800,
    "cnndm_more": 920,
    "titled_news": 1480,
    "wiki_openings": 3000,
    "csl": 9000,
    "chinese_passages": 3000,
    "scitldr": 3000,
    "pmc": 700,
    "wiki_lead": 500,
    "meetings": 900,
    "vcsum": 230,
}
FILES = (
    "cnndm_more covidqa csl dureader fairytale hotpot medquad pmc qed qmsum questions_en "
    "questions_zh scitldr squad1 titled_news trials vcsum wiki_aspect wiki_lead"
)
# The validation sets that choose each stage's best checkpoint.
WATCHED = {
    "relevance": ("questions_en", "questions_zh", "dureader"),
    "salience": ("cnndm_more", "csl"),
}
# The percentage of the documents that is held out, where 6 would be too few.
HELD_OUT = {"cnndm_more": 14, "dureader": 12, "hotpot": 10, "qed": 10, "qmsum": 10, "vcsum": 10}


def is_held_out(name: str, record: Record) -> bool:
    """By one of the document's sentences, so that its other excerpts mostly fall the same way."""
    if name.startswith("wiki_"):  # Both sets are cut from the same articles.
        return checksum(derived.article_of(record)) % 100 < 6
    document = record["document"]
    key = document[:200] if isinstance(document, str) else min(document, key=checksum)
    return checksum(key + "x") % 100 < HELD_OUT.get(name, 6)


def checksum(text: str) -> int:
    return zlib.crc32(text.encode())


def read_sets(data: Path, held_out: bool) -> dict[str, list[Record]]:
    rng = random.Random(0)
    stories = read_rows(f"{data / 'cnn_stories.tar.xz'}")
    sets: dict[str, list[Record]] = {
        "cnn": [row for row in stories if row["document"] and ("val/" in row.where) == held_out]
    }
    for name in FILES.split():
        rows = read_rows(str(data / f"{name}.train.jsonl.gz"))
        sets[name] = [row for row in rows if is_held_out(name, row) == held_out]
    for records in sets.values():
        rng.shuffle(records)
    cased = (" ".join(derived.sentences(each)) for each in sets["cnn"] + sets["wiki_lead"][:1000])
    sets["cnndm_restored"] = list(derived.as_written(sets["cnndm_more"], usual_spellings(cased)))
    made = {
        "paper_parts": derived.paper_parts(sets["scitldr"], rng),
        "meetings": derived.meeting_excerpts(sets["qmsum"], rng),
        "wiki_searches": derived.wiki_searches(sets["wiki_lead"], sets["wiki_aspect"], rng),
        "wiki_openings": derived.openings(sets["wiki_lead"]),
        "chinese_passages": derived.led_by_their_start(sets["questions_zh"]),
        "cnn_excerpts": derived.excerpts(sets["cnn"], 2, rng),
        "cnndm_excerpts": derived.excerpts(sets["cnndm_restored"], 6, rng),
    }
    for name, each in made.items():
        sets[name] = list(each)
        rng.shuffle(sets[name])
    return sets


def write(path: Path, records: Iterable[Record]) -> None:
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text("".join(map(dump_line, records)), encoding="utf-8")


def main(data: Path, out: Path) -> None:
    training, validation = read_sets(data, held_out=False), read_sets(data, held_out=True)
    for stage, counts in (("relevance", RELEVANCE), ("salience", SALIENCE)):
        taken = (itertools.islice(itertools.cycle(training[n]), size) for n, size in counts.items())
        mixed = list(itertools.chain(*taken))
        if stage == "relevance":  # Its teachers draw on a record's neighbours in the file.
            random.Random(1).shuffle(mixed)
        write(out / f"{stage}.jsonl", mixed)
        watched = [each for name in WATCHED[stage] for each in validation[name][:40]]
        write(out / f"{stage}.validation.jsonl", watched)
    for name, records in validation.items():
        write(out / "validation" / f"{name}.jsonl", records)


if __name__ == "__main__":
    main(*map(Path, sys.argv[1:]))
