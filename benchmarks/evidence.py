"""python -m benchmarks.evidence hotpot.jsonl clapnq.jsonl --figure docs/evidence.png

The share of the evidence that survives when each document is cut to a share of its words. The
records need a list of sentences, a `query` and `annotations`. Each system takes its best sentences
while they fit. The peers' scores and speeds are cached, so a second run times only qfsum.
"""

import argparse
import hashlib
import json
import time
from collections.abc import Callable
from pathlib import Path
from statistics import mean

import numpy as np
from matplotlib.figure import Figure
from rank_bm25 import BM25Plus

from qfsum_plugin import Summarizer
from qfsum_plugin.corpora.reading import read_rows
from qfsum_plugin.corpora.record import Record
from qfsum_plugin.files import cache_folder
from qfsum_plugin.integrations.compression import DEFAULT_MIN_RELEVANCE
from qfsum_plugin.text.rouge import stemmed_tokens
from qfsum_plugin.text.words import count_words

BUDGETS = (0.1, 0.2, 0.3, 0.4, 0.5, 0.7)
CROSS_ENCODERS = {
    "English cross-encoder": "cross-encoder/ms-marco-MiniLM-L6-v2",
    "Multilingual cross-encoder": "cross-encoder/mmarco-mMiniLMv2-L12-H384-v1",
}
Scores = list[float]


def timed[Result](
    work: Callable[[Record], Result], records: list[Record]
) -> tuple[list[Result], float]:
    """Each record's result, and the records a second."""
    work(records[0])
    start = time.perf_counter()
    return list(map(work, records)), len(records) / (time.perf_counter() - start)


def bm25(record: Record) -> Scores:
    index = BM25Plus([stemmed_tokens(sentence) or [""] for sentence in record.document])
    return index.get_scores(stemmed_tokens(record.query)).tolist()


def cross_encoder(name: str, records: list[Record]) -> tuple[list[Scores], float]:
    key = json.dumps([name, [(record.query, record.document) for record in records]])
    path = cache_folder() / f"evidence-{hashlib.sha256(key.encode()).hexdigest()[:16]}.json"
    if not path.exists():
        from qfsum_plugin.modules.teachers import CrossEncoder

        model = CrossEncoder(name, "fp32")
        path.write_text(
            json.dumps(timed(lambda r: model.logits(r.query, r.document).tolist(), records))
        )
    return json.loads(path.read_text())


def within(budget: float, record: Record, scores: Scores) -> set[int]:
    words = list(map(count_words, record.document))
    kept, left = set(), budget * sum(words)
    for index in np.argsort(np.negative(scores), kind="stable").tolist():
        if words[index] <= left:
            kept.add(index)
            left -= words[index]
    return kept


def evidence_kept(record: Record, kept: set[int]) -> float:
    return 100 * mean(
        len(kept & set(choice)) / len(choice) for choice in record.annotations if choice
    )


def words_kept(record: Record, kept: set[int]) -> float:
    words = list(map(count_words, record.document))
    return 100 * sum(words[index] for index in kept) / sum(words)


def measure(path: str, args: argparse.Namespace, summarizer: Summarizer, figure: Figure) -> None:
    records = [Record.parse(row) for row in read_rows(path)]
    answered = [record for record in records if any(record.annotations)][: args.records]
    unanswered = [record for record in records if not any(record.annotations)][: args.records]
    name = Path(path).name.partition(".json")[0]

    def compress(record: Record) -> tuple[Scores, set[int]]:
        summary = summarizer.summarize_together(
            [record.document], record.query, min_relevance=args.min_relevance
        )
        return [s.relevance or 0 for s in summary.sentences], {s.index for s in summary.selected}

    ours, rate = timed(compress, answered)
    systems = {"qfsum": ([scores for scores, _ in ours], rate), "BM25": timed(bm25, answered)}
    systems |= {label: cross_encoder(model, answered) for label, model in CROSS_ENCODERS.items()}
    axes = figure.add_subplot(1, len(args.data), len(figure.axes) + 1)
    budgets = " | ".join(f"{budget:.0%}" for budget in BUDGETS)
    print(f"\n| {name}, {len(answered)} records | {budgets} | Queries/s |")
    print("|---" * (len(BUDGETS) + 2) + "|")
    for label, (scores, rate) in systems.items():
        pairs = list(zip(answered, scores, strict=True))
        curve = [mean(evidence_kept(r, within(b, r, s)) for r, s in pairs) for b in BUDGETS]
        print(f"| {label} | {' | '.join(f'{share:.1f}' for share in curve)} | {rate:,.1f} |")
        axes.plot([100 * b for b in BUDGETS], curve, marker=".", label=f"{label}, {rate:,.0f}/s")

    chosen = [kept for _, kept in ours]
    words = mean(map(words_kept, answered, chosen, strict=True))
    evidence = mean(map(evidence_kept, answered, chosen, strict=True))
    shares = f"{evidence:.1f}% of the evidence in {words:.1f}% of the words"
    print(f"\nmin_relevance={args.min_relevance} keeps {shares}.")
    if unanswered:
        dropped = mean(not compress(record)[1] for record in unanswered)
        print(f"It drops {dropped:.1%} of the {len(unanswered)} passages that hold no answer.")
    axes.plot(
        words, evidence, "*C0", markersize=11, label=f"qfsum, min_relevance={args.min_relevance}"
    )
    axes.set(
        title=name, xlabel="Words kept, at most (%)", ylabel="Evidence kept (%)", ylim=(0, 103)
    )
    axes.legend(frameon=False, fontsize=8, loc="lower right")
    axes.spines[["top", "right"]].set_visible(False)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", nargs="+")
    parser.add_argument("--records", type=int, default=150, help="of each file; default: 150")
    parser.add_argument("--min-relevance", type=float, default=DEFAULT_MIN_RELEVANCE)
    parser.add_argument("--model", help="default: the bundled model")
    parser.add_argument("--figure", help="an image file to draw")
    args = parser.parse_args()
    summarizer = Summarizer.load(args.model)
    figure = Figure(figsize=(4.8 * len(args.data), 3.8), dpi=130, layout="constrained")
    for path in args.data:
        measure(path, args, summarizer, figure)
    if args.figure:
        figure.savefig(args.figure)


if __name__ == "__main__":
    main()
