#!/usr/bin/env bash
# Sets up, then trains, predicts and evaluates on the sample data.
set -euo pipefail
source "$(dirname "$0")/setup.sh"
export QFSUM_ENCODER="${QFSUM_ENCODER:-sentence-transformers/all-MiniLM-L6-v2}"
export ALLENNLP_LOG_LEVEL=ERROR TQDM_DISABLE=1 PYTHONWARNINGS=ignore::FutureWarning
run=runs/demo
plugin=(--include-package qfsum_plugin)

echo "== Training DTM with $QFSUM_ENCODER on ${QFSUM_TRAIN:-fixtures/news.train.jsonl}"
allennlp train training_configs/dtm_title.jsonnet -s $run --force "${plugin[@]}"
allennlp predict $run/model.tar.gz fixtures/news.test.jsonl --output-file $run/predictions.jsonl \
  --silent "${plugin[@]}"
allennlp evaluate $run/model.tar.gz fixtures/news.test.jsonl --output-file $run/test.json "${plugin[@]}"

python - $run <<'PYTHON'
import json, pathlib, sys, textwrap

run = pathlib.Path(sys.argv[1])
print("\n== Its summaries of fixtures/news.test.jsonl")
for line in (run / "predictions.jsonl").read_text(encoding="utf-8").splitlines():
    print(textwrap.fill("{id}: {summary}".format(**json.loads(line)), 100, subsequent_indent="  "))
scores = json.loads((run / "test.json").read_text())
print("ROUGE-1/2/L: {rouge1:.2f} / {rouge2:.2f} / {rougeL:.2f}".format(**scores))
PYTHON

printf '\n== The bundled model on fixtures/article.txt, asked "who pays?"\n'
qfsum summarize fixtures/article.txt --query "who pays?" --sentences 1
