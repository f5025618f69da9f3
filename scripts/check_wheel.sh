#!/usr/bin/env bash
# Installs qfsum in a new environment outside the checkout, and uses it as a newcomer would.
# It builds a wheel, unless it is given something else to install, such as a git URL.
set -euo pipefail
source "$(dirname "$0")/setup.sh"
print_site_packages='import sysconfig; print(sysconfig.get_path("purelib"))'
training_libraries=$(python -c "$print_site_packages")
scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT
cd "$scratch"
export QFSUM_CACHE="$scratch/cache" ALLENNLP_LOG_LEVEL=ERROR

if [ $# = 0 ]; then
  rm -rf "$project/build"
  python -m pip wheel --quiet --no-deps --wheel-dir . "$project"
  set -- ./qfsum-*.whl
fi
make_environment "$scratch/environment"
install_in environment --compile "$1" # Bytecode counts towards the size.
source environment/bin/activate
megabytes=$(($(du -sk environment | cut -f1) * 1024 / 1000000))
echo "The plain install takes $megabytes MB of the 400 allowed."
[ "$megabytes" -le 400 ]
qfsum init >/dev/null
qfsum summarize fixtures/article.txt --query "who pays?" --sentences 1 | grep "will pay"
data=fixtures/news.test.jsonl
for verb in "export model.tar.gz export" "sweep training_configs/dtm_title.jsonnet s --weights 0" \
  "compare $data" "label $data labelled.jsonl" "plot positions $data positions.png"; do
  hint=$(qfsum $verb 2>&1 || true)
  [[ $hint == error:*"qfsum[train]"* ]] || { echo "qfsum $verb: $hint"; exit 1; }
done

# The training libraries are borrowed from .venv, so that torch is installed only once. Python
# runs no start-up hook of a borrowed folder, so qfsum and its hook are still the new install's.
echo "$training_libraries" >"$(python -c "$print_site_packages")/borrowed.pth"
allennlp() { python -m allennlp "$@" --include-package qfsum_plugin; }
QFSUM_ENCODER="$project/tests/stored/v1/model.tar.gz" \
  allennlp train training_configs/dtm_title.jsonnet 2>log || { cat log; exit 1; }
model=runs/dtm_title/model.tar.gz
allennlp predict $model $data --output-file out.jsonl --silent
[ "$(grep -c '"selected": true' out.jsonl)" = 3 ]
allennlp evaluate $model $data --output-file scores.json
grep '"rouge1"' scores.json
echo "The installed package works."
