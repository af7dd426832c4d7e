#!/usr/bin/env bash
# Usage: test-package.sh BUILD DIST
# Uses an installation and the relocatable folder as their users would, from outside the checkout.
set -euo pipefail
build=$(realpath "$1")
dist=$(realpath "$2")
root=$(realpath "$(dirname "$0")/..")
model=$root/../shared/models/multi30k-en-de
# shellcheck source=scripts/libraries.sh
source "$root/scripts/libraries.sh"

fail() {
  echo "test-package: $*" >&2
  exit 1
}

check_libraries() {
  local file=$1 folder=$2 needed name path
  needed=$(needed_libraries "$file")
  while read -r name path; do
    [[ ! $name =~ ^lib(cuda|cublas|cudnn|nccl|nv) ]] || fail "$file is linked to the CUDA library $name"
    is_glibc "$name" || is_compiler_runtime "$name" || [[ $(realpath "$path") == "$folder"/* ]] ||
      fail "$file takes $name from outside its folder: $path"
  done <<<"$needed"
}

scratch=$(realpath "$(mktemp -d)")
trap 'rm -rf "$scratch"' EXIT
cd "$scratch"
unset LD_LIBRARY_PATH

cmake --install "$build" --prefix "$scratch/prefix" >/dev/null
prefix/bin/tolka --version
cp -a "$dist" "moved folder"

for package in prefix "moved folder"; do
  cmake -S "$root/examples" -B "examples-$package" -G Ninja -DCMAKE_PREFIX_PATH="$scratch/$package"
  cmake --build "examples-$package"
done

check_libraries "moved folder/bin/tolka" "$scratch/moved folder"
check_libraries "moved folder/lib/libtolka.so" "$scratch/moved folder"
"moved folder/bin/tolka" --version
"moved folder/libexec/tolka/marian-decoder" --version
if [[ -d $model ]]; then
  translation=$("moved folder/bin/tolka" translate -m "$model" <<<"A dog runs on the beach.")
  [[ $translation == *Hund*Strand* ]] || fail "unexpected translation: $translation"
else
  echo "Skipped the translation, since $model is absent."
fi
echo "The CMake package and the relocatable folder work."
