#!/usr/bin/env bash
# Usage: clean.sh BUILD DIST
# Removes a folder only if it looks built, in case a variable names the wrong one.
set -euo pipefail
build=${1%/}
dist=$2

for folder in "$build" "$build-asan" "$build-fuzz" "$build-tsan" "$build-wheel"; do
  if [[ -f $folder/CMakeCache.txt && ! -f $folder/CMakeLists.txt ]]; then rm -rf -- "$folder"; fi
done
if [[ -f $dist/licenses/tolka ]]; then rm -rf -- "$dist"; fi
