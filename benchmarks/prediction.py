"""Prediction. Peers run already loaded, on a sample; `qfsum` runs as a whole process."""

import contextlib
import functools
import io
import statistics
from pathlib import Path
from unittest import mock

import torch

from benchmarks import peers
from benchmarks.harness import BERT_BASE, MINILM, Bench, Rows, process, seconds, speed
from qfsum_plugin import Summarizer
from qfsum_plugin.corpora.reading import read_rows


def _bertsum_rate(bench: Bench, encoder: str, count: int) -> float:
    model, sample = peers.Bertsum(encoder), bench.articles[:count]
    model.predict(sample[:1])
    return len(sample) / seconds(lambda: model.predict(sample))


def bundled(bench: Bench) -> Rows:
    ours = len(bench.articles) / process("qfsum", "summarize", bench.news)[0]
    baseline = _bertsum_rate(bench, BERT_BASE, 24)
    yield speed("Bundled model on news, against BERTSUM", ours, baseline, "documents/s")
    lexrank = len(bench.articles) / seconds(lambda: list(map(peers.lexrank, bench.articles)))
    yield speed("The same, against sumy's LexRank", ours, lexrank, "documents/s")


def queries(bench: Bench) -> Rows:
    model = peers.CrossEncoder()
    for path in bench.queries:
        records = list(read_rows(path))
        sizes = [len("".join(record["document"])) for record in records]
        step = max(1, sum(sizes) // 120_000)
        model.predict(records[0] | {"document": "Warm up."})
        elapsed = seconds(lambda sample=records[::step]: list(map(model.predict, sample)))
        theirs = len(records) / (elapsed * sum(sizes) / sum(sizes[::step]))
        ours = len(records) / process("qfsum", "summarize", path)[0]
        name = Path(path).name.partition(".")[0]
        yield speed(
            f"Bundled model on {name}, against the cross-encoder", ours, theirs, "documents/s"
        )


def cold_start(bench: Bench) -> Rows:
    article = bench.write(bench.articles, 1)
    theirs = statistics.median(process("allennlp", "--version")[0] for _ in range(3))
    for name, query in (("with no query", []), ("with a query", ["--query", "who pays?"])):
        runs = [process("qfsum", "summarize", article, *query) for _ in range(5)]
        ours, peak = map(statistics.median, zip(*runs, strict=True))
        work = f"One article from a cold start, {name}, against `allennlp --version`"
        ratio = f"{ours / theirs:.2f} of the time"
        yield work, f"{ours:.2f} s, {peak:.0f} MB", f"{theirs:.2f} s", ratio


def long_documents(bench: Bench) -> Rows:
    words = " ".join(record["document"] for record in bench.articles).split(" ")
    summarizer = Summarizer.load()
    short, long = (" ".join((words * (size // len(words) + 1))[:size]) for size in (10**4, 10**5))
    times = [
        seconds(functools.partial(summarizer.summarize, t, "who pays?"), 3) for t in (short, long)
    ]
    _, peak = process("qfsum", "summarize", bench.write([{"document": long}], 1))
    ours, ratio = f"{times[1]:.2f} s, {peak:.0f} MB", f"{times[1] / times[0]:.1f}x the time"
    yield "100,000 words, against 10,000", ours, f"{times[0]:.2f} s", ratio


def exported(bench: Bench) -> Rows:
    process("qfsum", "export", bench.archive(BERT_BASE), bench.scratch / "export")
    summarizer, sample = Summarizer.load(bench.scratch / "export"), bench.articles[:24]
    ours = len(sample) / seconds(lambda: list(summarizer.summarize_many(sample)))
    baseline = _bertsum_rate(bench, BERT_BASE, 24)
    yield speed("Exported BERT-base, 512 tokens, both loaded", ours, baseline, "documents/s")


def allennlp_commands(bench: Bench) -> Rows:
    from allennlp.commands import parse_args

    import qfsum_plugin.components  # noqa: F401

    archive, count = str(bench.archive(MINILM)), 48
    baseline = _bertsum_rate(bench, MINILM, count)
    data, one = bench.write(bench.articles, count), bench.write(bench.articles, 1)
    quiet = ["--silent", "--output-file", str(bench.scratch / "out.jsonl")]

    def run(*arguments: str) -> float:
        with (
            mock.patch("sys.argv", ["allennlp", *arguments]),
            contextlib.redirect_stderr(io.StringIO()),
        ):
            _, args = parse_args()
            return seconds(lambda: args.func(args))

    for verb, flags in (("predict", quiet), ("evaluate", [])):
        loading = min(run(verb, archive, one, *flags) for _ in range(2))
        sizes = [[], *(["--batch-size", n] for n in ("2", "8", "64"))]
        # The better of two rounds, since the first run also fills the cache.
        rounds = [[run(verb, archive, data, *flags, *size) for size in sizes] for _ in range(2)]
        default, *others = (
            (count - 1) / (elapsed - loading) for elapsed in map(min, *rounds, strict=True)
        )
        work = f"`allennlp {verb}` on MiniLM, loaded, against"
        yield speed(f"{work} its best batch size", default, max(others), "documents/s")
        yield speed(f"{work} BERTSUM on MiniLM", default, baseline, "documents/s")


def gpu(bench: Bench) -> Rows:
    if not torch.cuda.is_available():
        yield "Prediction on a GPU", "not measured: no CUDA device", "", ""
        return
    summarizer, baseline = (
        Summarizer.load(bench.archive(BERT_BASE)),
        peers.Bertsum(BERT_BASE).cuda(),
    )
    ours = seconds(lambda: list(summarizer.summarize_many(bench.articles)), 3)
    theirs = seconds(lambda: baseline.predict(bench.articles, batch_size=32), 3)
    count, card = len(bench.articles), torch.cuda.get_device_name()
    yield speed(f"BERT-base on {card}", count / ours, count / theirs, "documents/s")
