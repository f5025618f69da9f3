"""`qfsum label`."""

import argparse
from collections import Counter
from collections.abc import Iterator
from pathlib import Path

from qfsum_plugin.cli.dataset import dataset
from qfsum_plugin.cli.progress import progress
from qfsum_plugin.corpora.jsonl import dump_line
from qfsum_plugin.corpora.reading import files_read
from qfsum_plugin.corpora.record import FORMAT_VERSION
from qfsum_plugin.errors import QfsumError, check_choice
from qfsum_plugin.evaluation.dataset import Dataset, Item
from qfsum_plugin.evaluation.tables import format_table
from qfsum_plugin.extras import require_training
from qfsum_plugin.files import check_is_not_input, suffix, write_text
from qfsum_plugin.preparation.labels import Labeller
from qfsum_plugin.text.words import count_words


def run(args: argparse.Namespace) -> None:
    models = [Path(model) for each in args.teacher if (model := each.partition("=")[2])]
    teachers_files = (file for model in models for file in model.glob("*"))
    check_is_not_input(args.output, files_read(args.data, args.titles), teachers_files)
    if suffix(args.output) not in (".jsonl", ".ndjson", ".txt", ""):
        raise QfsumError(f"labelled records are JSON Lines; end {args.output} in .jsonl")
    labeller = Labeller(args.oracle, args.max_sentences)
    totals: Counter[str] = Counter()
    with write_text(args.output) as file:
        for item in progress(_items(dataset(args), args.teacher)):
            record = item.record
            salience, relevance = (
                []
                if labels is None
                else [int(x) if x.is_integer() else round(x, 4) for x in labels.tolist()]
                for labels in labeller.label(record, item.units, item.query)
            )
            fields = {
                "format_version": FORMAT_VERSION,
                "id": record.id,
                "document": item.units,
                "query": item.query,
                "title": record.title,
                "captions": record.captions,
                "summary": record.summary,
                "annotations": record.annotations,
                **vars(record.request),
                "salience_labels": salience,
                "relevance_labels": relevance,
            }
            file.write(dump_line({k: v for k, v in fields.items() if v not in (None, "", [])}))
            totals.update(
                documents=1,
                queries=bool(item.query),
                units=len(item.units),
                words=sum(map(count_words, item.units)),
                summary_sentences=len(record.summary),
                summary_words=sum(map(count_words, record.summary)),
                query_words=count_words(item.query),
                salient=sum(salience),
                relevant=sum(relevance),
            )
    print(format_table(_statistics(totals, args.unit)))


def _items(data: Dataset, names: list[str]) -> Iterator[Item]:
    if not names:
        return iter(data)
    require_training()
    from qfsum_plugin.components.teachers import Teacher, taught

    teachers = []
    for name, _, model in (each.partition("=") for each in names):
        check_choice("--teacher", name, Teacher.list_available())
        if model and not hasattr(Teacher.by_name(name), "model"):
            raise QfsumError(f"the teacher {name} takes no model")
        teachers.append(Teacher.by_name(name)(**{"model": model} if model else {}))
    return data.items(taught(data.rows, data.unit, data.query_source, teachers)())


def _statistics(totals: Counter[str], unit: str) -> list[tuple[str, str]]:
    def mean(key: str, per: str = "documents") -> str:
        return f"{totals[key] / totals[per]:.2f}" if totals[per] else "-"

    return [
        ("Statistic", "Value"),
        ("Documents", f"{totals['documents']:,}"),
        ("With a query", f"{totals['queries'] / totals['documents']:.1%}"),
        (f"{unit.title()}s a document", mean("units")),
        ("Words a document", mean("words")),
        ("Sentences a summary", mean("summary_sentences")),
        ("Words a summary", mean("summary_words")),
        ("Words a query", mean("query_words", "queries")),
        (f"Salient {unit}s a document", mean("salient")),
        (f"Relevant {unit}s a query", mean("relevant", "queries")),
    ]
