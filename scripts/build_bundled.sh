#!/usr/bin/env bash
# Trains the bundled model again, into runs/bundled/export: bash scripts/build_bundled.sh DATA
# Run it again after an interruption, and it goes on from its last checkpoint.
set -euo pipefail
data=$(cd "$1" && pwd)
source "$(dirname "$0")/setup.sh"
run=runs/bundled

train() {
  local recover=()
  [ ! -e "$run/$1/metrics.json" ] || return 0
  [ ! -d "$run/$1" ] || recover=(--recover)
  QFSUM_TRAIN=$run/data/$1.jsonl QFSUM_VALIDATION=$run/data/$1.validation.jsonl \
    allennlp train "training_configs/bundled_$1.jsonnet" -s "$run/$1" "${recover[@]}" \
    --include-package qfsum_plugin
}

python scripts/bundled_data.py "$data" $run/data
train relevance
train salience
qfsum export $run/salience $run/export
