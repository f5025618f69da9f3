# Functions that make and fill a virtual environment, for the other scripts. They use uv, which
# fetches a missing Python and links packages from its cache. INSTALLER=pip uses plain pip.
project=$(cd -P "$(dirname "${BASH_SOURCE[0]}")/.." && pwd)
python_version=$(cat "$project/.python-version")

# Prints the path of uv, which is put in .uv/ if the machine has none.
find_uv() {
  [ "${INSTALLER:-uv}" != pip ] || return
  command -v uv && return
  # From /, since in the project pyenv's python3 follows .python-version, which may be missing.
  [ -x "$project/.uv/bin/uv" ] ||
    (cd / && python3 -m pip install --quiet --target "$project/.uv" uv) >/dev/null 2>&1 || return
  echo "$project/.uv/bin/uv"
}

has_our_python() {
  [[ $("$1/bin/python" --version 2>/dev/null) == "Python $python_version."* ]]
}

make_environment() {
  local uv
  rm -rf "$1"
  uv=$(find_uv) && "$uv" venv --quiet --seed --no-project --python "$python_version" "$1" && return
  "python$python_version" -m venv "$1" 2>/dev/null && return
  rm -rf "$1"
  echo "qfsum needs Python $python_version with venv: install it from python.org or with" \
    "'uv python install $python_version', then run this again." >&2
  return 1
}

# install_in ENVIRONMENT ARGUMENTS. pip also takes over if uv fails, as it does on a mirror that
# only pip's own configuration names.
install_in() {
  local python="$1/bin/python" uv
  shift
  uv=$(find_uv) && "$uv" pip install --quiet --python "$python" "$@" && return
  "$python" -m pip install --quiet --no-warn-conflicts "$@"
}
