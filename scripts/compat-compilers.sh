#!/usr/bin/env bash
# Usage: compat-compilers.sh [NAME...]
# Builds with each compiler, warnings as errors, and runs the CPU tests, also on emulated processors.
# COMPAT names the work folder; see docs/building.md.
set -euo pipefail
# shellcheck source=scripts/compat-common.sh
source "$(dirname "$0")/compat-common.sh"
# shellcheck source=scripts/compat-debian.sh
source "$(dirname "$0")/compat-debian.sh"

# check_conda NAME PACKAGE... takes environment.yml with the given packages in place of its compiler.
check_conda() {
  local name=$1 tree=$work/trees/$1 packages options
  shift
  read -ra options <<<"${CMAKE_FLAGS:-}"
  mapfile -t packages < <(sed -nE '/^dependencies:/,$ { /cxx-compiler|python/d; s/^ +- //p }' "$sources/environment.yml")
  make_environment "$name" "${packages[@]}" "$@"
  enter=(micromamba run --prefix "$work/environments/$name")
  build "$tree" "${options[@]}"
  note_version "Highway $("${enter[@]}" pkg-config --modversion libhwy)"
  run_tests "$tree"
}

# emulate RELEASE TREE ARCHITECTURE PROCESSOR CASE SKIP [TEST...] runs the given test programs, or all but CUDA's, and
# leaves out the tests that match the patterns SKIP. An instruction that PROCESSOR lacks ends the run.
emulate() {
  local release=$1 tree=$2 emulator=qemu-$3-static processor=$4 case=$5 skip=$6 tests=("${@:7}") test
  ((${#tests[@]} > 0)) || mapfile -t tests < <(basename --suffix _test "$tree"/bin/*_test | grep -vx cuda)
  # This system's emulator, since Debian 11's knows no Cortex-A76.
  cp --update "$(command -v "$emulator")" "$work"
  note_version "$processor"
  for test in "${tests[@]}"; do
    in_root "$release" TOLKA_CACHE="$tree/cache" timeout 1800 \
      "$work/$emulator" -cpu "$processor" "$tree/bin/${test}_test" --gtest_filter="-$skip"
  done | tee "$tree/$processor.log"
  # Were the processor's kernels not recognised as usable, their tests would be skipped, and so pass.
  if ! grep --quiet "^\[ *OK \] .*/$case " "$tree/$processor.log"; then
    echo "No test ran with $case on $processor." >&2
    return 1
  fi
}

check_aarch64() {
  local tree=$work/trees/aarch64
  build_for_aarch64 "$tree"
  emulate 11 "$tree" aarch64 cortex-a76 dotprod_int8 '*/neon_int8:*/portable_int8'
  emulate 11 "$tree" aarch64 cortex-a53 neon_int8 '*/portable_int8' cpu ops decode api
}

check_old_x86() {
  local tree=$work/trees/debian-12 slower='*/portable_*:*/sse2_int8'
  build_on_debian_12
  emulate 12 "$tree" x86_64 qemu64 sse2_int8 '*/portable_int8'
  emulate 12 "$tree" x86_64 core2duo ssse3_int8 "$slower" cpu ops decode api
  emulate 12 "$tree" x86_64 Nehalem ssse3_int8 "$slower" cpu ops api
  emulate 12 "$tree" x86_64 SandyBridge ssse3_int8 "$slower" cpu ops api
}

check() {
  case $1 in
    gcc-9) check_debian_11 ;;
    gcc-11) check_conda "$1" gxx_linux-64=11 libhwy=1.1 ;;
    gcc-12) check_debian_12 ;;
    gcc-13) check_conda "$1" gxx_linux-64=13.1 libhwy=1.2 ;;
    gcc-newest) check_conda "$1" 'gxx_linux-64>=16' ;;
    clang) check_conda "$1" clangxx_linux-64 ;;
    aarch64) check_aarch64 ;;
    old-x86) check_old_x86 ;;
  esac
}

run_rows "gcc-9 gcc-11 gcc-12 gcc-13 gcc-newest clang aarch64 old-x86" "$@"
