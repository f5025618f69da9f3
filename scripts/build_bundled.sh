#!/usr/bin/env bash
# Trains the bundled model again, into runs/bundled/export: bash scripts/build_bundled.sh DATA
# Run it again after an interruption, and it goes on from its last checkpoint.
set -euo pipefail
data=$(cd "$1" && pwd)
source "$(dirname "$0")/setup.sh"
run=runs/bundled

# train STAGE [SETTINGS]: each stage goes on from the one before it.
train() {
  local recover=() encoder=${last:-}
  [ ! -d "$run/$1" ] || recover=(--recover)
  last=$run/$1/model.tar.gz
  # An interrupted run leaves an archive too, but no metrics.
  [[ -e $last && -e $run/$1/metrics.json ]] ||
    QFSUM_TRAIN=$run/data/$1.jsonl QFSUM_VALIDATION=$run/data/$1.validation.jsonl \
      QFSUM_ENCODER=$encoder QFSUM_SETTINGS=${2:-} \
      allennlp train "training_configs/bundled_${1%_*}.jsonnet" -s "$run/$1" "${recover[@]}" \
      --include-package qfsum_plugin
}

python scripts/bundled_data.py "$data" $run/data
train relevance
train salience
# Daily Mail text as people write it, a teacher's labels, and Chinese that is not an abstract.
train salience_2 '{
  "passes": 2, "batch_tokens": 8000, "validations": 1,
  "learning_rate": 1e-4, "head_learning_rate": 2e-4,
  "teachers": [{"type": "salience", "fit_records": 1300, "max_records": 1300, "max_tokens": 512}]
}'
qfsum export $run/salience_2 $run/export
