"""python -m benchmarks --news cnndm.jsonl --queries macsum.jsonl qmsum.jsonl --lcsts train.tsv"""

import argparse
import os
import tempfile
from pathlib import Path

from benchmarks import data, prediction, training
from benchmarks.harness import Bench

ROWS = {
    row.__name__: row
    for row in (
        prediction.bundled,
        prediction.queries,
        prediction.cold_start,
        prediction.long_documents,
        prediction.exported,
        prediction.allennlp_commands,
        prediction.gpu,
        training.updates,
        training.gpu_updates,
        training.masking,
        data.reading,
        data.rouge,
        data.memory,
    )
}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--news", required=True, help="a few hundred articles with summaries")
    parser.add_argument("--queries", nargs="*", default=[], help="data sets with queries")
    parser.add_argument("--corpus", nargs="*", help="thousands of articles to time reading on")
    parser.add_argument("--lcsts", default="fixtures/lcsts.train.txt")
    parser.add_argument("--only", nargs="+", choices=ROWS, default=list(ROWS))
    args = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        os.environ["QFSUM_CACHE"] = f"{scratch}/cache"
        bench = Bench(
            args.news, args.queries, args.corpus or [args.news], args.lcsts, Path(scratch)
        )
        print("| Work | qfsum | Baseline | Ratio |\n|---|---|---|---|")
        for name in args.only:
            for row in ROWS[name](bench):
                print(f"| {' | '.join(row)} |", flush=True)


if __name__ == "__main__":
    main()
