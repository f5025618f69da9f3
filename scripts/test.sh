#!/usr/bin/env bash
# Sets up, then runs the linter, the type checker, the wheel check and the tests.
set -euo pipefail
source "$(dirname "$0")/setup.sh"
ruff check .
ruff format --check .
mypy
bash scripts/check_wheel.sh
pytest --numprocesses 2 --dist loadfile "$@"
