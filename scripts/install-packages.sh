#!/usr/bin/env bash
# Usage: install-packages.sh GROUP...
# Installs from apt what the groups need and the system lacks. Silent when nothing is missing.
set -euo pipefail

# CMake fetches these where apt does not have them.
fetchable=(libcli11-dev libfmt-dev libhwy-dev libpcre2-dev libsentencepiece-dev libutf8proc-dev libyaml-cpp-dev
  libmd4c-dev libmd4c-html0-dev libpugixml-dev libzip-dev nlohmann-json3-dev)

# On Debian 11, GoogleTest's CMake package is broken without GoogleMock.
declare -A groups=(
  [build]="g++ cmake ninja-build pkg-config ca-certificates zlib1g-dev libcurl4-openssl-dev libboost-dev libcld2-dev
           libsndfile1-dev libsoxr-dev libssl-dev ${fetchable[*]}"
  [test]="libgtest-dev libgmock-dev ffmpeg gettext iso-codes"
  [mpi]="libopenmpi-dev openmpi-bin iproute2"
  [python]="python3-dev python3-venv"
  [lint]="git clang-format clang-tidy"
  [fuzz]="clang libclang-rt-dev"
  [browser]="chromium chromium-driver fonts-dejavu-core"
  [dist]="patchelf"
  [bench]="libbenchmark-dev"
  [speech]="espeak-ng ffmpeg"
  [compat]="bsdextrautils ccache debian-archive-keyring debootstrap qemu-user-static rsync"
)

# A program counts wherever it came from, and so does any of libcurl's flavours, which exclude each other.
is_present() {
  case $1 in
    g++) command -v "${CXX:-c++}" ;;
    clang) command -v clang++ ;;
    libclang-rt-dev) clang++ -fsanitize=fuzzer -x c++ -o /dev/null - <<<'extern "C" int LLVMFuzzerTestOneInput() { return 0; }' ;;
    ninja-build) command -v ninja ;;
    cmake | ffmpeg | pkg-config | git | clang-format | clang-tidy | patchelf) command -v "$1" ;;
    libboost-dev) [[ -f /usr/include/boost/beast.hpp ]] ;;
    libcurl4-openssl-dev) command -v curl-config ;;
    libsndfile1-dev) pkg-config --exists sndfile ;;
    python3-dev) [[ -f $("${PYTHON:-python3}" -c 'import sysconfig; print(sysconfig.get_path("include"))')/Python.h ]] ;;
    python3-venv) "${PYTHON:-python3}" -c 'import ensurepip' ;;
    *) [[ $(dpkg-query --show --showformat '${db:Status-Status}' "$1") == installed* ]] ;;
  esac &>/dev/null
}

is_left_to_cmake() {
  [[ " ${fetchable[*]} " == *" $1 "* ]] && compgen -G '/var/lib/apt/lists/*_Packages*' >/dev/null &&
    [[ -z $(apt-cache madison "$1") ]]
}

find_missing() {
  missing=()
  for group in "$@"; do
    for package in ${groups[$group]}; do
      is_present "$package" || is_left_to_cmake "$package" || missing+=("$package")
    done
  done
}

# Ubuntu has Chromium only as a snap, and the tests of the page are then skipped.
grep -qsx ID=debian /etc/os-release || groups[browser]=""

[[ -z ${CONDA_PREFIX:-} && ${APT:-} != no ]] || exit 0
find_missing "$@"
((${#missing[@]} > 0)) || exit 0

if ! command -v apt-get >/dev/null; then
  echo "This system has no apt, so nothing is installed for you. If the build fails, install its equivalents of"
  echo "  ${missing[*]}"
  echo "or use environment.yml, as docs/building.md describes. APT=no silences this note."
  exit 0
fi >&2

echo "Installing with apt: ${missing[*]}" >&2
apt=(env DEBIAN_FRONTEND=noninteractive apt-get --quiet --option DPkg::Lock::Timeout=120)
if ((EUID != 0)); then
  if ! command -v sudo >/dev/null; then
    echo "That needs root, and there is no sudo. Install them as root, or use environment.yml," \
      "as docs/building.md describes." >&2
    exit 1
  fi
  apt=(sudo "${apt[@]}")
fi

# One unreachable source fails the update, though the packages may all come from the others.
"${apt[@]}" update || echo "Going on with the package lists that apt has." >&2
find_missing "$@"
"${apt[@]}" install --yes --no-install-recommends --no-remove "${missing[@]}"
