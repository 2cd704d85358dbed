#!/usr/bin/env bash
# Set up a virtual environment (.venv, or $VENV), then lint, type-check and test.
set -euo pipefail
cd "$(dirname "$0")/.."
venv="${VENV:-.venv}"
[ -x "$venv/bin/python" ] || python3 -m venv "$venv"
source "$venv/bin/activate"
pip install --quiet --editable '.[dev]'
ruff check .
ruff format --check .
mypy
lint-imports
pytest --numprocesses=2 --dist=loadfile "$@"
