#!/usr/bin/env bash
# Usage: install-bergamot.sh FOLDER
# Installs Firefox's engine for the peer tests. Its last wheel is for Python 3.10, so it gets a Python of its own.
set -euo pipefail
folder=$1

if "$folder/bin/python" -m pip show --quiet bergamot 2>/dev/null; then exit; fi
if python3.10 -c '' 2>/dev/null; then
  python3.10 -m venv "$folder"
elif command -v micromamba >/dev/null; then
  micromamba create --yes --quiet --prefix "$(realpath "$folder")" --override-channels --channel conda-forge \
    python=3.10 pip
else
  echo "There is neither python3.10 nor micromamba, so the test of Firefox's engine will skip." >&2
  exit
fi
"$folder/bin/python" -m pip install --quiet --disable-pip-version-check --no-deps bergamot==0.4.5
