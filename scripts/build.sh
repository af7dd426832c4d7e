#!/usr/bin/env bash
# Usage: build.sh FOLDER TARGET... [-DOPTION=VALUE...]
# Configures and builds. CMAKE_FLAGS holds further options, and JOBS the number of parallel jobs.
set -euo pipefail
folder=$1
shift

targets=()
read -ra options <<<"${CMAKE_FLAGS:-}"
for argument in "$@"; do
  if [[ $argument == -D* ]]; then options+=("$argument"); else targets+=("$argument"); fi
done

if ! command -v cmake >/dev/null || ! command -v ninja >/dev/null; then
  echo "CMake and Ninja are needed. Nothing is installed from apt while a conda environment is active or" \
    "APT=no; see docs/building.md." >&2
  exit 1
fi

if [[ ! -f $folder/build.ninja ]]; then
  # Some systems default to lib64, but the relocatable folder always has lib.
  options=(-G Ninja -DCMAKE_INSTALL_LIBDIR=lib "${options[@]}")
  if command -v ccache >/dev/null; then options=(-DCMAKE_CXX_COMPILER_LAUNCHER=ccache "${options[@]}"); fi
fi
if ((${#options[@]} > 0)); then cmake -S "$(dirname "$0")/.." -B "$folder" "${options[@]}"; fi
cmake --build "$folder" --parallel "${JOBS:-$(nproc)}" --target "${targets[@]}"
