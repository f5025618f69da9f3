# Makes .venv with qfsum (editable) and AllenNLP, and activates it: source scripts/setup.sh
cd "$(dirname "${BASH_SOURCE[0]}")/.." || return
wanted="$PWD $(cat pyproject.toml setup.py training_configs/* fixtures/* | cksum)"
if [ "$(cat .venv/installed 2>/dev/null)" != "$wanted" ]; then
  "${PYTHON:-python3}" -m venv .venv &&
    .venv/bin/pip install --quiet torch==2.13.0 &&
    .venv/bin/pip install --quiet --no-warn-conflicts --editable '.[dev]' &&
    .venv/bin/pip install --quiet --no-deps allennlp==2.10.1 allennlp-models==2.10.1 &&
    echo "$wanted" >.venv/installed || return
fi
source .venv/bin/activate
