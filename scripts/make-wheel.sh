#!/usr/bin/env bash
# Usage: make-wheel.sh BUILD VENV FOLDER
# Puts in FOLDER a wheel that holds the libraries it needs, and their licences.
set -euo pipefail
build=$1
python=$2/bin/python
folder=$3
# shellcheck source=scripts/libraries.sh
source "$(dirname "$0")/libraries.sh"

scratch=$(mktemp -d)
trap 'rm -rf -- "$scratch"' EXIT
export CMAKE_ARGS=${CMAKE_FLAGS:-} CMAKE_BUILD_PARALLEL_LEVEL=${JOBS:-$(nproc)}
if command -v ccache >/dev/null; then CMAKE_ARGS+=" -DCMAKE_CXX_COMPILER_LAUNCHER=ccache"; fi
"$python" -m build --wheel --no-isolation --config-setting "build-dir=$build" --outdir "$scratch/plain"
"$python" -m auditwheel repair --wheel-dir "$scratch/repaired" "$scratch"/plain/*.whl

"$python" -m wheel unpack --dest "$scratch/unpacked" "$scratch"/repaired/*.whl
licenses=$(echo "$scratch"/unpacked/*/*.dist-info/licenses)
needed=$(needed_libraries "$build/bin/_program")
while read -r name path; do
  is_glibc "$name" || is_compiler_runtime "$name" || copy_library_license "$path" "$licenses"
done <<<"$needed"
copy_embedded_licenses "$build" "$licenses"
cp "$("$python" -c 'import importlib.metadata as m; print(next(f.locate() for f in m.files("nanobind") if f.name == "LICENSE" and "dist-info" in str(f)))')" "$licenses/nanobind"
mkdir -p "$folder"
"$python" -m wheel pack --dest-dir "$folder" "$scratch"/unpacked/*
