#!/usr/bin/env bash
# Usage: compat-kernels.sh BUILD [RELEASE:ARCHITECTURE...]
# Compiles every kernel with each release of NVRTC, for each architecture that it knows, or only the given pairs.
# The releases come from conda-forge, and are kept under COMPAT.
set -euo pipefail
build=$1
shift
folder=$(realpath -m "${COMPAT:-build-compat}/cuda")

declare -A packages=(
  [10.1]=cudatoolkit=10.1.243 [10.2]=cudatoolkit=10.2.89 [11.2]=cudatoolkit=11.2.2 [11.3]=cudatoolkit=11.3.1
  [11.6]=cudatoolkit=11.6.2 [11.8]=cudatoolkit=11.8.0 [12.1]=cuda-nvrtc=12.1.105 [12.9]=cuda-nvrtc=12.9.86
  [13.0]=cuda-nvrtc=13.0.88 [13.4]=cuda-nvrtc=13.4.92
  [ptxas]=cuda-nvcc-tools=12.1.105 # The packages of CUDA 10 have no assembler.
)
architectures="61 70 75 80 86 87 89 90 100 120"

install() {
  [[ -v packages[$1] ]] || { echo "There is no package for NVRTC $1 in $0." >&2 && exit 2; }
  [[ ! -f $folder/$1/installed ]] || return 0
  command -v micromamba >/dev/null || { echo "micromamba is needed, to fetch ${packages[$1]}." >&2 && exit 1; }
  echo "Installing ${packages[$1]} in $folder/$1" >&2
  rm -rf "${folder:?}/$1"
  micromamba create --yes --quiet --no-deps --override-channels --channel conda-forge --prefix "$folder/$1" \
    "${packages[$1]}"
  touch "$folder/$1/installed"
}

pairs=("$@")
if ((${#pairs[@]} == 0)); then
  for release in $(printf '%s\n' "${!packages[@]}" | sort --version-sort); do
    [[ $release == ptxas ]] || pairs+=("$release:$architectures")
  done
fi

install ptxas
for pair in "${pairs[@]}"; do install "${pair%%:*}"; done
for pair in "${pairs[@]}"; do
  echo "${pair%%:*}/lib ptxas/bin/ptxas ${pair#*:}"
done | (program=$(realpath "$build/bin/compile_kernels") && cd "$folder" &&
  xargs --max-lines=1 --max-procs="${JOBS:-$(nproc)}" "$program")
