#!/usr/bin/env bash
# Usage: test-wheel.sh VENV FOLDER
# Installs the newest wheel in FOLDER, and then the checkout's last commit, each into a new environment elsewhere.
set -euo pipefail
checkout=$(realpath "$(dirname "$0")/..")
python=$(realpath "$1")/bin/python
wheel=$(realpath "$(find "$2" -maxdepth 1 -name 'tolka-*.whl' -printf '%T@ %p\n' | sort -n | tail -n 1 | cut -d ' ' -f 2-)")
model=$(realpath --canonicalize-missing "${TOLKA_SHARED:-$checkout/../shared}/models/multi30k-en-de")
if [[ ! -d $model ]]; then
  echo "There is no $model, so the tests' tiny model is used." >&2
  model=$checkout/tests/formats/samples/version1
fi
# shellcheck source=scripts/libraries.sh
source "$checkout/scripts/libraries.sh"

scratch=$(mktemp -d)
trap 'rm -rf -- "$scratch"' EXIT
cd "$scratch"
export TOLKA_CACHE=$scratch/cache

# check NAME REQUIREMENT
check() {
  local line="A man is playing the guitar." program package
  "$python" -m venv "$1"
  "$1/bin/pip" install --quiet --disable-pip-version-check "$2"
  program=$("$1/bin/tolka" translate -m "$model" --quiet <<<"$line")
  package=$("$1/bin/python" -c 'import sys, tolka, tolka.ctranslate2; print(*tolka.Translator(sys.argv[1]).translate(sys.argv[2:]))' "$model" "$line")
  if [[ -z $program || $program != "$package" ]]; then
    echo "From the $1, the command gives '$program' and the package '$package'." >&2
    exit 1
  fi
  echo "From the $1: $package"
}

check wheel "$wheel"
for file in wheel/lib/python*/site-packages/tolka/{_program,_engine*.so}; do
  needed=$(needed_libraries "$file")
  while read -r name path; do
    # The wheels' standard counts zlib as part of every system.
    if ! is_glibc "$name" && ! is_compiler_runtime "$name" && [[ $name != libz.so.* && $(realpath "$path") != "$scratch"/* ]]; then
      echo "The wheel takes $name from $path." >&2
      exit 1
    fi
  done <<<"$needed"
done
check commit "git+file://$checkout@$(git -C "$checkout" rev-parse HEAD)"
