"""Data, timers and small trained models for the benchmarks."""

import functools
import itertools
import json
import os
import statistics
import subprocess
import sys
import time
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from qfsum_plugin.corpora.reading import read_rows

BERT_BASE = "google-bert/bert-base-uncased"
MINILM = "sentence-transformers/all-MiniLM-L6-v2"
Rows = Iterator[tuple[str, str, str, str]]
# A child's peak memory starts at its parent's, so a small process in between measures it.
_MEASURE = (
    "import resource, subprocess, sys, time; start = time.perf_counter();"
    "subprocess.run(sys.argv[1:], stdout=subprocess.DEVNULL, check=True);"
    "print(time.perf_counter() - start, resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss)"
)


def seconds(work: Callable[[], object], repeats: int = 1) -> float:
    times = []
    for _ in range(repeats):
        start = time.perf_counter()
        work()
        times.append(time.perf_counter() - start)
    return statistics.median(times)


def process(program: str, *arguments: object, **environment: str) -> tuple[float, float]:
    """The seconds and peak megabytes of a whole process."""
    command = [str(Path(sys.executable).with_name(program)), *map(str, arguments)]
    done = subprocess.run(
        [sys.executable, "-c", _MEASURE, *command],
        env=os.environ | environment,
        capture_output=True,
        text=True,
    )
    if done.returncode:
        sys.exit(done.stderr)
    elapsed, kilobytes = map(float, done.stdout.split())
    return elapsed, kilobytes / 1024


def speed(work: str, ours: float, theirs: float, unit: str) -> tuple[str, str, str, str]:
    return work, f"{ours:,.1f} {unit}", f"{theirs:,.1f} {unit}", f"{ours / theirs:.2f}x"


@dataclass(frozen=True)
class Bench:
    news: str
    queries: list[str]
    corpus: list[str]
    lcsts: str
    scratch: Path

    @functools.cached_property
    def articles(self) -> list[dict[str, Any]]:
        return list(read_rows(self.news))

    def write(self, records: list[dict[str, Any]], count: int) -> str:
        """A file of `count` records, repeating them if there are too few."""
        path = self.scratch / f"data-{len(list(self.scratch.iterdir()))}.jsonl"
        with path.open("w") as file:
            for record in itertools.islice(itertools.cycle(records), count):
                print(json.dumps(record), file=file)
        return str(path)

    def train(self, config: str, folder: Path, **settings: object) -> tuple[float, float]:
        settings = {"validations": 1, "whole_document": False, **settings}
        path = f"training_configs/{config}.jsonnet"
        return process(
            "allennlp", "train", path, "-fs", folder, QFSUM_SETTINGS=json.dumps(settings)
        )

    def archive(self, encoder: str) -> Path:
        """BERTSUM after one update, which is as fast as a finished one."""
        folder = self.scratch / encoder.replace("/", "-")
        if not folder.exists():
            self.train("bertsum", folder, encoder=encoder, max_updates=1, batch_tokens=200)
        return folder / "model.tar.gz"
