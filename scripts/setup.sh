# Makes .venv with qfsum (editable) and AllenNLP, and activates it: source scripts/setup.sh
source "$(dirname "${BASH_SOURCE[0]}")/environment.sh"
cd "$project" || return
# An environment holds its own path, so one that has moved is made again too.
if ! has_our_python .venv || ! grep -qsF "$project/.venv" .venv/bin/activate; then
  make_environment "$project/.venv" || return
fi
wanted=$(cat pyproject.toml setup.py qfsum_compat.{pth,start} training_configs/{.,paper}/*sonnet fixtures/* | cksum)
if [ "$(cat .venv/installed 2>/dev/null)" != "$wanted" ]; then
  echo "Installing qfsum and its training libraries in .venv" >&2
  # uv would otherwise keep an installed qfsum whose configs and sample data are stale.
  .venv/bin/python -m pip uninstall --quiet --yes qfsum 2>/dev/null || true
  install_in .venv --editable '.[train,dev]' &&
    install_in .venv --no-deps allennlp==2.10.1 allennlp-models==2.10.1 cached-path &&
    # uv compiles no bytecode, so under PYTHONDONTWRITEBYTECODE every command would compile torch.
    PYTHONDONTWRITEBYTECODE='' .venv/bin/python -c 'import allennlp.commands, qfsum_plugin' &&
    echo "$wanted" >.venv/installed || return
fi
source .venv/bin/activate
