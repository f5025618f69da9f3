"""python -m benchmarks.together passages.jsonl

How often one sentence from ten passages is the answer, and how time grows with the passages.
The records need a list of sentences, a `query` and `annotations`; the English ones are used.
"""

import argparse
import functools
import itertools
import random

from benchmarks.harness import seconds
from qfsum_plugin import Summarizer
from qfsum_plugin.corpora.reading import read_rows
from qfsum_plugin.corpora.record import Record
from qfsum_plugin.text.words import is_chinese

Passage = tuple[str, ...]


def is_found(
    summarizer: Summarizer, record: Record, passages: list[Passage], rng: random.Random
) -> bool:
    others = rng.sample([each for each in passages if set(each).isdisjoint(record.document)], 9)
    place = rng.randrange(10)
    sources = [*others[:place], record.document, *others[place:]]
    (best,) = summarizer.summarize_together(sources, record.query, num_sentences=1).selected
    return best.source == place and any(best.index in choice for choice in record.annotations)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data")
    parser.add_argument("--model", help="default: the bundled model")
    parser.add_argument("--limit", type=int, help="ask only the first questions")
    parser.add_argument("--sizes", type=int, nargs="*", default=[10, 100, 1000])
    args = parser.parse_args()
    records = [Record.parse(row) for row in read_rows(args.data)]
    records = [each for each in records if not is_chinese("".join(each.document))]
    passages = list(dict.fromkeys(tuple(each.document) for each in records))
    questions = [each for each in records if any(each.annotations)][: args.limit]
    summarizer, rng = Summarizer.load(args.model), random.Random(0)

    found = sum(is_found(summarizer, record, passages, rng) for record in questions)
    print(f"The answer among ten passages: {found / len(questions):.1%} of {len(questions)}\n")
    print("| Passages | Words | Seconds | Milliseconds a thousand words |\n|---|---|---|---|")
    for size in args.sizes:
        sources = list(itertools.islice(itertools.cycle(passages), size))
        words = sum(len(sentence.split()) for source in sources for sentence in source)
        work = functools.partial(summarizer.summarize_together, sources, questions[0].query)
        elapsed = seconds(work, repeats=3 if size < 1000 else 1)
        print(f"| {size:,} | {words:,} | {elapsed:.2f} | {1e6 * elapsed / words:.0f} |", flush=True)


if __name__ == "__main__":
    main()
