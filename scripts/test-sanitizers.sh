#!/usr/bin/env bash
# Usage: test-sanitizers.sh BUILD VENV
# Builds in BUILD-asan and BUILD-tsan.
set -euo pipefail
asan=${1%/}-asan
tsan=${1%/}-tsan
venv=$2
scripts=$(dirname "$0")

# A sanitizer exits with 1 by default, which a test of bad input would take for the expected failure. The CUDA
# driver maps memory in AddressSanitizer's shadow gap.
export ASAN_OPTIONS=exitcode=99:protect_shadow_gap=0:allocator_may_return_null=1:${ASAN_OPTIONS:-}
export UBSAN_OPTIONS=exitcode=99:print_stacktrace=1:${UBSAN_OPTIONS:-}
export TSAN_OPTIONS=halt_on_error=1:${TSAN_OPTIONS:-}

# The runtimes of GCC 13 and older crash at random under the wider address randomization of recent kernels.
run=(setarch "$(uname -m)" --addr-no-randomize)
"${run[@]}" true 2>/dev/null || run=()

"$scripts/build.sh" "$asan" all -DTOLKA_TESTS=ON -DTOLKA_SANITIZE=address,undefined
(cd "$asan" && "${run[@]}" ctest --output-on-failure)
TOLKA_SANITIZED=1 TOLKA_BIN=$(realpath "$asan/bin/tolka") "${run[@]}" "$venv/bin/python" -m pytest -m "not peer"

"$scripts/build.sh" "$tsan" core_test decode_test -DTOLKA_TESTS=ON -DTOLKA_SANITIZE=thread
(cd "$tsan" && "${run[@]}" ctest --output-on-failure --tests-regex '^(core|decode)$')
