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

# How many records each stage takes, in this order. A set is taken again if it has fewer.
STAGES = {
    "relevance": {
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
    },
    "salience": {
        "cnn": 4000,
        "cnndm_more": 2600,
        "titled_news": 900,
        "csl": 4000,
        "scitldr": 1500,
        "pmc": 120,
        "wiki_lead": 150,
        "meetings": 300,
        "vcsum": 116,
    },
    # The salience teacher labels the first two.
    "salience_2": {
        "daily_mail": 898,
        "cnn": 402,
        "titled_news": 100,
        "csl": 1200,
        "chinese_passages": 1200,
        "scitldr": 400,
        "pmc": 15,
        "meetings": 60,
        "vcsum": 20,
    },
}
FILES = (
    "cnndm_more covidqa csl dureader fairytale hotpot medquad pmc qed qmsum questions_en "
    "questions_zh scitldr titled_news trials vcsum wiki_aspect wiki_lead"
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
    made = {
        "daily_mail": derived.daily_mail(sets["cnndm_more"], usual_spellings(cased)),
        "paper_parts": derived.paper_parts(sets["scitldr"], rng),
        "meetings": derived.meeting_excerpts(sets["qmsum"], rng),
        "chinese_passages": derived.led_by_their_start(sets["questions_zh"]),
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
    for stage, counts in STAGES.items():
        rng, branch = random.Random(stage), stage.partition("_")[0]
        mixed: list[Record] = []
        for name, count in counts.items():
            rng.shuffle(training[name])
            mixed += itertools.islice(itertools.cycle(training[name]), count)
        if branch == "relevance":  # Its teachers draw on a record's neighbours in the file.
            rng.shuffle(mixed)
        write(out / f"{stage}.jsonl", mixed)
        watched = [each for name in WATCHED[branch] for each in validation[name][:40]]
        write(out / f"{stage}.validation.jsonl", watched)
    for name, records in validation.items():
        write(out / "validation" / f"{name}.jsonl", records)


if __name__ == "__main__":
    main(*map(Path, sys.argv[1:]))
