#!/usr/bin/env bash
# Set up a virtual environment (.venv, or $VENV), then lint, type-check and test.
set -euo pipefail
cd "$(dirname "$0")/.."
venv="${VENV:-.venv}"
[ -x "$venv/bin/python" ] || python3 -m venv "$venv"
source "$venv/bin/activate"
pip install --quiet --editable '.[dev]'
# Version 0.1 left compiled kernels here, and Python would take their folder for the package.
for leftover in "$venv"/lib/python*/site-packages/deeplab_matting; do
  [ -e "$leftover/__init__.py" ] || rm -rf "$leftover"
done
ruff check .
ruff format --check .
mypy
lint-imports
pytest --numprocesses=2 --dist=loadfile "$@"
