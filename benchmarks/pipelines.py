"""python -m benchmarks.pipelines --passages passages.jsonl --corpus articles.jsonl

What each framework adds to `summarize_together`, and one Ray worker against two.
"""

import argparse
import functools
import itertools
import json
import tempfile
from pathlib import Path

from benchmarks.harness import Rows, seconds, speed
from benchmarks.local_ray import local_ray
from qfsum_plugin import Summarizer
from qfsum_plugin.corpora.reading import read_rows


def frameworks(path: str, sizes: list[int]) -> Rows:
    from langchain_core.documents import Document
    from llama_index.core.schema import NodeWithScore, TextNode

    from qfsum_plugin.integrations.compression import DEFAULT_MIN_RELEVANCE
    from qfsum_plugin.integrations.langchain import QfsumCompressor
    from qfsum_plugin.integrations.llama_index import QfsumPostprocessor

    rows = list(read_rows(path))
    texts = (row["document"] for row in rows)
    passages = list(dict.fromkeys(t if isinstance(t, str) else " ".join(t) for t in texts))
    summarizer, query = Summarizer.load(), rows[0]["query"]
    for size in sizes:
        sample = list(itertools.islice(itertools.cycle(passages), size))
        nodes = [NodeWithScore(node=TextNode(text=text)) for text in sample]
        calls = [
            functools.partial(
                summarizer.summarize_together, sample, query, min_relevance=DEFAULT_MIN_RELEVANCE
            ),
            functools.partial(
                QfsumCompressor().compress_documents, [*map(Document, sample)], query
            ),
            functools.partial(QfsumPostprocessor().postprocess_nodes, nodes, query_str=query),
        ]
        alone, *wrapped = (seconds(call, max(3, 50 // size)) for call in calls)
        for name, elapsed in zip(("LangChain", "LlamaIndex"), wrapped, strict=True):
            work = f"{name} on {size:,} of the passages, against `summarize_together`"
            yield (
                work,
                f"{1e3 * elapsed:,.1f} ms",
                f"{1e3 * alone:,.1f} ms",
                f"{elapsed / alone:.2f}x",
            )


def ray_workers(path: str, count: int) -> Rows:
    records = list(itertools.islice(itertools.cycle(read_rows(path)), count))
    with tempfile.TemporaryDirectory() as scratch, local_ray(2):
        from qfsum_plugin.integrations.ray_data import read_jsonl, summarize_dataset

        def run(sample: list, **options: int) -> float:
            file = Path(scratch, "corpus.jsonl")
            file.write_text("".join(json.dumps(record) + "\n" for record in sample))
            return seconds(summarize_dataset(read_jsonl(str(file)), **options).materialize)

        run(records[:8], workers=2, rows_per_task=1)  # Starts both workers and loads their models.
        one, two = (count / run(records, workers=workers) for workers in (1, 2))
        single = run(records[:1])
    summarizer = Summarizer.load(threads=1)
    plain = count / seconds(lambda: list(summarizer.summarize_many(records)))
    yield speed(f"Two Ray workers on {count:,} records, against one", two, one, "documents/s")
    yield speed("One Ray worker, against `summarize_many` on one thread", one, plain, "documents/s")
    yield "One record through Ray, already started", f"{single:.2f} s", "", ""


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--passages", help="records with short passages and queries")
    parser.add_argument("--sizes", type=int, nargs="+", default=[1, 10, 100])
    parser.add_argument("--corpus", help="records to summarize on Ray")
    parser.add_argument("--records", type=int, default=512)
    args = parser.parse_args()
    print("| Work | qfsum | Baseline | Ratio |\n|---|---|---|---|")
    for row in itertools.chain(
        frameworks(args.passages, args.sizes) if args.passages else (),
        ray_workers(args.corpus, args.records) if args.corpus else (),
    ):
        print(f"| {' | '.join(row)} |", flush=True)


if __name__ == "__main__":
    main()
