#!/usr/bin/env bash
# Installs qfsum in a new environment outside the checkout, and uses it as a newcomer would.
# It builds a wheel, unless it is given something else to install, such as a git URL.
set -euo pipefail
project=$(cd "$(dirname "$0")/.." && pwd)
scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT
cd "$scratch"
"${PYTHON:-python3}" -m venv environment
source environment/bin/activate
export QFSUM_CACHE="$scratch/cache" ALLENNLP_LOG_LEVEL=ERROR

if [ $# = 0 ]; then
  rm -rf "$project/build"
  pip wheel --quiet --no-deps --wheel-dir . "$project"
  set -- qfsum-*.whl
fi
pip install --quiet --no-compile torch==2.13.0
pip install --quiet --no-compile "$1"
qfsum init >/dev/null
qfsum summarize fixtures/article.txt --query "who pays?" --sentences 1 | grep "will pay"
hint=$(qfsum export model.tar.gz export 2>&1 || true)
grep "pip install --no-deps allennlp" <<<"$hint"

pip install --quiet --no-deps allennlp==2.10.1 allennlp-models==2.10.1
plugin=(--include-package qfsum_plugin)
QFSUM_ENCODER="$project/tests/stored/v1/model.tar.gz" \
  allennlp train training_configs/dtm_title.jsonnet "${plugin[@]}" 2>log || { cat log; exit 1; }
model=runs/dtm_title/model.tar.gz
allennlp predict $model fixtures/news.test.jsonl --output-file out.jsonl --silent "${plugin[@]}"
[ "$(grep -c '"selected": true' out.jsonl)" = 3 ]
allennlp evaluate $model fixtures/news.test.jsonl --output-file scores.json "${plugin[@]}"
grep '"rouge1"' scores.json
echo "The installed package works."
