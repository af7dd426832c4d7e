#!/usr/bin/env bash
# Usage: test-tiers.sh BUILD VENV [TIER...]
# Runs the tests that use a GPU in each tier, or in the given ones. A GPU runs its own tier in place of a higher one.
set -euo pipefail
bin=$(realpath "$1/bin")
python=$2/bin/python
shift 2
(($# > 0)) || set -- hopper ampere turing volta portable

if [[ $("$bin/tolka" doctor) != *"Tolka runs on cuda:0"* ]]; then
  echo "These tests need a GPU; $bin/tolka doctor tells why there is none." >&2
  exit 1
fi
for tier in "$@"; do
  for blas in on off; do
    echo "== The $tier tier, cuBLASLt $blas"
    export TOLKA_CUDA_TIER=$tier TOLKA_CUBLASLT=$blas
    for program in ops decode train; do "$bin/${program}_test" --gtest_brief=1 --gtest_filter='*/gpu_*'; done
    TOLKA_BIN=$bin/tolka "$python" -m pytest -q -m "not peer" -k cuda
    TOLKA_BIN=$bin/tolka "$python" -m pytest -q "$(dirname "$0")/../tests/cli/test_families_gpu.py"
  done
done
