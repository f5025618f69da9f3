"""The `qfsum` command: its arguments. Each verb's module is imported only when it runs."""

import argparse
import importlib
import os
import sys
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from qfsum_plugin.cli.plugins import load_plugins
from qfsum_plugin.errors import QfsumError, printable
from qfsum_plugin.extras import naming_missing_libraries

_DATA_HELP = "JSON Lines, CSV, Parquet, CNN/DailyMail stories or LCSTS"


def _verb(verbs: Any, name: str, summary: str, *examples: str) -> argparse.ArgumentParser:
    return verbs.add_parser(
        name,
        help=summary,
        description=summary,
        epilog="examples:\n" + "\n".join(f"  {example}" for example in examples),
        formatter_class=argparse.RawDescriptionHelpFormatter,
        suggest_on_error=True,
    )


def _add_summarize(verbs: Any) -> None:
    verb = _verb(
        verbs,
        "summarize",
        "Pick the sentences that matter and answer a query.",
        'qfsum summarize article.txt --query "who pays?" --sentences 2',
        'qfsum summarize notes/ report.pdf --query "who pays?" --words 150 --together',
        "qfsum summarize passages.jsonl --min-relevance 0.5",
        "cat article.txt | qfsum summarize --words 60",
        "qfsum summarize articles.jsonl --output summaries.jsonl",
        "qfsum summarize article.txt --format html --output article.html",
    )
    verb.add_argument(
        "inputs",
        nargs="*",
        metavar="FILE",
        help=f"a folder, text, PDF, Word, RTF, HTML, Markdown, subtitles, mail, {_DATA_HELP} "
        "(default: standard input)",
    )
    verb.add_argument("-q", "--query", help="a question, topic or keywords, for records with none")
    length = verb.add_mutually_exclusive_group()
    length.add_argument(
        "-n", "--sentences", "--num-sentences", type=int, help="how many (default: the model's own)"
    )
    length.add_argument(
        "--words", "--max-words", type=int, help="a budget of words or Chinese characters"
    )
    length.add_argument("--ratio", type=float, help="a share of the sentences, such as 0.2")
    verb.add_argument("--focus", type=float, help="from 0, salience only, to 1, relevance only")
    verb.add_argument(
        "--min-relevance",
        type=float,
        help="drop sentences less likely than this to answer; with no length, keep all the rest",
    )
    verb.add_argument(
        "--together", action="store_true", help="one summary of all the inputs, with sources"
    )
    verb.add_argument("-m", "--model", help="an export or an archive (default: the bundled model)")
    verb.add_argument(
        "--format",
        choices=("text", "jsonl", "json", "html"),
        help="default: as the output's name says, or else text for documents and jsonl for records",
    )
    verb.add_argument("-o", "--output", help="a file to write (default: standard output)")


def _add_export(verbs: Any) -> None:
    verb = _verb(
        verbs,
        "export",
        "Turn a trained archive into a fast int8 folder, and check its scores.",
        "qfsum export runs/dtm_title/model.tar.gz my_model",
    )
    verb.add_argument("archive", type=Path)
    verb.add_argument("folder", type=Path)
    verb.add_argument("--data", help="documents to check it on (default: the sample data)")


def _add_corpus_options(verb: argparse.ArgumentParser) -> None:
    verb.add_argument("data", help=_DATA_HELP)
    verb.add_argument("--titles", help="a table of id, title and captions to join")
    verb.add_argument(
        "--min-rating",
        type=float,
        help="leave out records rated lower (default: 3 for LCSTS, and none for other data)",
    )
    verb.add_argument("--unit", choices=("sentence", "clause"), default="sentence")
    verb.add_argument(
        "--query-source",
        choices=("query", "title", "caption"),
        default="title",
        help="what stands in for a missing query; 'query' for nothing (default: title)",
    )
    verb.add_argument("--oracle", choices=("paper", "bertsum"), default="bertsum")


def _add_compare(verbs: Any) -> None:
    verb = _verb(
        verbs,
        "compare",
        "Score baselines and models, with intervals and paired tests.",
        "qfsum compare test.jsonl runs/basic runs/dtm_title --against basic",
        "qfsum compare test.jsonl bundled --sentences 2 --format json",
        "qfsum compare test.jsonl runs/basic --outputs theirs.jsonl --format latex",
    )
    _add_corpus_options(verb)
    verb.add_argument(
        "models",
        nargs="*",
        metavar="MODEL",
        help="'bundled', an export, an archive, or a run's folder for its best checkpoints' mean",
    )
    repeated: dict[str, Any] = {"action": "append", "default": []}
    verb.add_argument(
        "--outputs", metavar="FILE", help="another system's summaries, by id", **repeated
    )
    verb.add_argument(
        "--cross-encoder", metavar="NAME", help="a Hugging Face reranker to run", **repeated
    )
    verb.add_argument(
        "--baselines",
        nargs="*",
        choices=("lead", "textrank", "lexrank", "bm25", "oracle"),
        help="default: all",
    )
    verb.add_argument("--no-pool", action="store_true", help="give each seed a row of its own")
    verb.add_argument(
        "-n",
        "--sentences",
        "--num-sentences",
        type=int,
        help="default: the first model's own, or 3",
    )
    verb.add_argument("--focus", type=float, help="for every model (default: each one's own)")
    verb.add_argument(
        "--against", default="lead", help="the system to test against (default: lead)"
    )
    verb.add_argument(
        "--chinese", "--chinese-rouge", choices=("character", "word"), default="character"
    )
    verb.add_argument("--precision", choices=("auto", "fp32", "bf16"), default="auto")
    verb.add_argument("--format", choices=("table", "markdown", "latex", "json"), default="table")
    verb.add_argument("--per-example", type=Path, metavar="FILE.csv", help="each record's scores")
    verb.add_argument("--save", type=Path, help="also write the JSON here, for 'qfsum plot lambda'")
    verb.add_argument("--seed", type=int, default=13)


def _add_label(verbs: Any) -> None:
    verb = _verb(
        verbs,
        "label",
        "Write records with the oracle's or teachers' labels, and print the corpus statistics.",
        "qfsum label stories/ labelled.jsonl.gz --titles titles.csv",
        "qfsum label questions.jsonl labelled.jsonl --teacher cross_encoder",
    )
    _add_corpus_options(verb)
    verb.add_argument("output", type=Path)
    verb.add_argument(
        "--max-sentences", "--oracle-sentences", type=int, help="the most that the oracle takes"
    )
    verb.add_argument(
        "--teacher",
        action="append",
        default=[],
        metavar="NAME[=MODEL]",
        help="a registered teacher that goes before the oracle, such as cross_encoder, "
        "question_answering, salience, answer_removed or similar_passage; repeatable",
    )
    verb.set_defaults(oracle="paper")


def _add_plot(verbs: Any) -> None:
    verb = _verb(
        verbs,
        "plot",
        "Draw the paper's figures.",
        "qfsum plot positions train.jsonl positions.png",
        "qfsum plot lambda scores.json lambda.png",
        "qfsum plot trade news.json papers.json trade.png",
    )
    figures = verb.add_subparsers(dest="figure", required=True)
    positions = figures.add_parser("positions", help="where in a document the labels fall")
    _add_corpus_options(positions)
    positions.set_defaults(oracle="paper")
    weights = figures.add_parser("lambda", help="the gain in ROUGE as λ varies")
    weights.add_argument("scores", type=Path, help="from 'qfsum compare --save' on a sweep's runs")
    trade = figures.add_parser("trade", help="ROUGE against the summary and the query, for each λ")
    trade.add_argument("scores", type=Path, nargs="+", help="as for 'lambda'; each is a panel")
    trade.add_argument("--gains", action="store_true", help="paired gains over --against's system")
    for figure in (positions, weights, trade):
        figure.add_argument("image", type=Path, help="a .png, .svg or .pdf file")


def _add_sweep(verbs: Any) -> None:
    verb = _verb(
        verbs,
        "sweep",
        "Train GTM or DTM at several λ, with one teacher a seed. Run it again to resume.",
        "qfsum sweep training_configs/dtm_title.jsonnet runs/sweep --weights 0 0.1 0.3 0.6",
    )
    verb.add_argument("config")
    verb.add_argument("folder", type=Path)
    verb.add_argument("--weights", type=float, nargs="+", required=True)
    verb.add_argument(
        "--seeds", type=int, nargs="+", default=[], help="sweep for each, in FOLDER/seed_N"
    )


def _add_init(verbs: Any) -> None:
    verb = _verb(verbs, "init", "Copy the training configs and sample data here.", "qfsum init")
    verb.add_argument("folder", type=Path, nargs="?", default=Path())


def build_parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(
        prog="qfsum",
        description="Query-focused extractive summaries of English and Chinese. "
        "To train, use 'allennlp train'.",
        suggest_on_error=True,
    )
    verbs = parser.add_subparsers(dest="verb", required=True)
    for add in (_add_summarize, _add_export, _add_compare, _add_label, _add_plot, _add_sweep):
        add(verbs)
    _add_init(verbs)
    for name in ("summarize", "export", "compare", "label", "sweep"):
        verbs.choices[name].add_argument(
            "--include-package",
            action="append",
            default=[],
            metavar="NAME",
            help="import your own AllenNLP components, as .allennlp_plugins does; repeatable",
        )
    return parser


def main(argv: Sequence[str] | None = None) -> int:
    args = build_parser().parse_args(argv)
    sys.stdout.reconfigure(encoding="utf-8")  # type: ignore[union-attr]
    try:
        with naming_missing_libraries():
            load_plugins(args)
            importlib.import_module(f"qfsum_plugin.cli.{args.verb}").run(args)
        sys.stdout.flush()
    except BrokenPipeError:  # A reader such as `head` has seen enough.
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        return 141
    except (QfsumError, OSError) as error:
        print(f"error: {printable(str(error))}", file=sys.stderr)
        return 1
    except KeyboardInterrupt:
        return 130
    return 0
