"""Reading, labelling, ROUGE and memory."""

from rouge_score.rouge_scorer import RougeScorer

from benchmarks import peers
from benchmarks.harness import MINILM, Bench, Rows, process, seconds, speed
from qfsum_plugin.corpora.reading import read_rows
from qfsum_plugin.text import rouge as our_rouge


def reading(bench: Bench) -> Rows:
    import allennlp  # noqa: F401

    from qfsum_plugin.components.readers import CnnDailyMailReader
    from qfsum_plugin.modules.pretrained import EncoderSource

    # No article is repeated, which would flatter the word caches.
    articles = [row for path in bench.corpus for row in read_rows(path)]
    count = len(articles)
    data = bench.write([r | {"title": r.get("title") or r["summary"][0]} for r in articles], count)
    reader = CnnDailyMailReader(encoder=EncoderSource(MINILM))
    first, second = (seconds(lambda: reader.open(data)) for _ in range(2))
    yield (
        f"Reading, splitting, tokenizing and both oracles, {count:,} articles",
        f"{count / first:.0f} articles/s",
        "",
        "",
    )
    yield "The same again, from the cache", f"{second:.2f} s", f"{first:.1f} s", ""


def rouge(bench: Bench) -> Rows:
    pairs = [(peers.sentences(record)[:3], record["summary"]) for record in bench.articles]
    stock, ours = RougeScorer(["rouge1", "rouge2", "rougeLsum"], True), our_rouge.Rouge()
    expected, found = [], []
    theirs = seconds(
        lambda: expected.extend(stock.score("\n".join(r), "\n".join(c)) for c, r in pairs)
    )
    our_rouge._stem.cache_clear()
    elapsed = seconds(lambda: found.extend(ours.score(c, r) for c, r in pairs))
    same = sum(
        list(scores.values())
        == [100 * v for s in wanted.values() for v in (s.fmeasure, s.recall, s.precision)]
        for scores, wanted in zip(found, expected, strict=True)
    )
    work = f"ROUGE, against stock rouge-score ({same} of {len(pairs)} identical)"
    yield speed(work, len(pairs) / elapsed, len(pairs) / theirs, "pairs/s")


def memory(bench: Bench) -> Rows:
    """Peaks at two sizes, and the line through them at the size of the full corpus."""
    for name, config, records, size, full, settings in (
        ("articles", "bertsum", bench.articles, 1500, 287_000, {"encoder": MINILM}),
        (
            "LCSTS pairs",
            "lcsts_bertsum",
            list(read_rows(bench.lcsts)),
            6000,
            2_400_000,
            {"encoder_layers": 2},
        ),
    ):
        small, large = (
            bench.train(
                config,
                bench.scratch / "run",
                train=bench.write(records, n),
                max_updates=2,
                **settings,
            )[1]
            for n in (size, 10 * size)
        )
        projected = large + max(0, large - small) * (full - 10 * size) / (9 * size)
        work = f"Memory to train on {10 * size:,} {name}, against {size:,}"
        yield work, f"{large:,.0f} MB", f"{small:,.0f} MB", f"{projected / 1024:.1f} GB at {full:,}"
    short = [{"document": record["document"][:300]} for record in bench.articles]
    small, large = (process("qfsum", "summarize", bench.write(short, n))[1] for n in (500, 5000))
    work = "Memory to summarize 5,000 records, against 500"
    yield work, f"{large:.0f} MB", f"{small:.0f} MB", f"{large / small:.2f}x"
