#!/usr/bin/env bash
# Usage: install-python-tools.sh VENV REQUIREMENTS
# Creates the virtual environment if need be, and brings it to the pinned releases.
set -euo pipefail
venv=$1
requirements=$2
python=${PYTHON:-python3}

if ! "$venv/bin/python" -c 'import pip' 2>/dev/null; then
  if ! "$python" -c 'import sys; sys.exit(sys.version_info < (3, 11))'; then
    echo "The tests need Python 3.11 or later. Name one with PYTHON=..., or use environment.yml." >&2
    exit 1
  fi
  "$python" -m venv "$venv"
fi

install=("$venv/bin/python" -m pip install --quiet --disable-pip-version-check --requirement "$requirements")
if ! "${install[@]}" --no-index &>/dev/null; then
  echo "Installing $requirements into $venv" >&2
  "${install[@]}"
fi
