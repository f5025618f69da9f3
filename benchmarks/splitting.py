"""python -m benchmarks.splitting boundaries.jsonl --news cnndm.jsonl

Boundary F1 on paragraphs (`document`) with known sentences (`units`), for each `source`,
and the processor time that splitting takes.
"""

import argparse
import gzip
import itertools
import json
import time
from collections import Counter, defaultdict
from collections.abc import Callable, Iterable
from typing import Any

from qfsum_plugin.text.units import split

HOSTILE_PIECES = ("'", '"a. ', "(", ".", "a. ", "A. ", ".[1]", "。", "“好。", "……", "a-\n", "1.1")


def read(path: str) -> list[dict[str, Any]]:
    with (gzip.open if path.endswith(".gz") else open)(path, "rt", encoding="utf-8") as lines:
        return list(map(json.loads, lines))


def boundaries(units: Iterable[str]) -> set[int]:
    """Where each unit ends, counting visible characters. The paragraph's own end is a given."""
    return set(list(itertools.accumulate(len("".join(unit.split())) for unit in units))[:-1])


def boundary_f1(paragraphs: list[dict[str, Any]]) -> dict[str, float]:
    counts: dict[str, Counter[str]] = defaultdict(Counter)
    for paragraph in paragraphs:
        text, wanted = paragraph["document"], boundaries(paragraph["units"])
        found = boundaries(text[start:end] for start, end in split(text))
        counts[paragraph["source"]].update(hits=len(found & wanted), all=len(found) + len(wanted))
    return {source: 200 * count["hits"] / count["all"] for source, count in counts.items()}


def milliseconds(work: Callable[[str], object], texts: list[str]) -> float:
    start = time.process_time()
    for text in texts:
        work(text)
    return 1000 * (time.process_time() - start) / len(texts)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("boundaries", nargs="?", help="paragraphs with their sentences")
    parser.add_argument("--news", help="articles as raw text, to time splitting on")
    args = parser.parse_args()
    if args.boundaries:
        for source, f1 in boundary_f1(read(args.boundaries)).items():
            print(f"Boundary F1 on {source}: {f1:.2f}")
    if args.news:
        from qfsum_plugin import Summarizer

        articles = [record["document"] for record in read(args.news)]
        summarize = Summarizer.load(threads=1).summarize
        summarize(articles[0])
        splitting, whole = milliseconds(split, articles), milliseconds(summarize, articles[:30])
        print(f"Splitting an article: {splitting:.2f} ms, {splitting / whole:.1%} of a summary")
        growth = max(
            milliseconds(split, [piece * 50_000]) / milliseconds(split, [piece * 5_000] * 3)
            for piece in HOSTILE_PIECES
        )
        print(f"Ten times as much hostile text takes at most {growth:.1f} times as long")


if __name__ == "__main__":
    main()
