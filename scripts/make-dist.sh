#!/usr/bin/env bash
# Usage: make-dist.sh BUILD DIST
# Makes DIST: an installation that holds the libraries it needs, and finds them wherever it is moved.
set -euo pipefail
build=$1
dist=$2
# shellcheck source=scripts/libraries.sh
source "$(dirname "$0")/libraries.sh"

if [[ -e $dist && ! -f $dist/licenses/tolka ]]; then
  echo "$dist exists and is not the work of \`make dist\`; remove it, or name another folder with DIST=..." >&2
  exit 1
fi
rm -rf -- "$dist"
install -D --mode 644 "$(dirname "$0")/../LICENSE" "$dist/licenses/tolka"
cmake --install "$build" --prefix "$(realpath "$dist")" --strip >/dev/null

copy_library() {
  local name=$1 path=$2 folder=$dist/lib
  # A process has one C++ runtime. Were it an old one from this folder, a newer system's CUDA libraries, opened
  # later, could lack symbols. But a runtime from conda or a private compiler is newer than most systems' own.
  if is_compiler_runtime "$name" && [[ $path =~ ^(/usr)?/lib ]]; then folder=$dist/lib/fallback; fi
  install -D --mode 644 "$path" "$folder/$name"
  copy_library_license "$path" "$dist/licenses"
}

needed=$({ needed_libraries "$dist/bin/tolka" && needed_libraries "$dist/lib/libtolka.so"; } | sort -u)
while read -r name path; do
  if [[ ! -f $path ]]; then
    echo "Cannot find $name, which Tolka needs." >&2
    exit 1
  fi
  is_glibc "$name" || [[ -e $dist/lib/$name ]] || copy_library "$name" "$path"
done <<<"$needed"

copy_embedded_licenses "$build" "$dist/licenses"

# A run path serves only a file's direct needs, so every library gets its own. The older DT_RPATH would serve
# them all, but would also steer the CUDA libraries' searches into this folder.
# shellcheck disable=SC2016
{
  patchelf --set-rpath '$ORIGIN/../lib' "$dist/bin/tolka"
  find "$dist/lib" -maxdepth 1 -type f -name '*.so*' -print0 | xargs -0 -n 1 patchelf --set-rpath '$ORIGIN'
}
echo "Made $dist ($(du -sh "$dist" | cut -f 1))."
