# shellcheck shell=bash
# What compat-compilers.sh and compat-systems.sh share: the work folder, the test runs and the table.
#
# Every set-up builds one copy of the checkout, in which only files that differ are replaced. A second run thus
# compiles only what has changed, whichever checkout it starts from, and editing does not disturb a run.

checkout=$(realpath "$(dirname "${BASH_SOURCE[0]}")/..")
work=$(realpath --canonicalize-missing "${COMPAT:-$checkout/build-compat}")
sources=$work/source
python=$work/environments/python/bin/python
export JOBS=${JOBS:-$(nproc)} CCACHE_BASEDIR=$work

copy_checkout() {
  "$checkout/scripts/install-packages.sh" compat
  mkdir -p "$sources" "$work"/{environments,logs,roots,trees}
  rsync --recursive --links --perms --checksum --delete --exclude /.git --filter ':- .gitignore' \
    --exclude "/${work#"$checkout"/}" "$checkout/" "$sources"
}

# make_environment NAME PACKAGE... installs packages from conda-forge, afresh if the list has changed.
make_environment() {
  local folder=$work/environments/$1
  shift
  [[ ! -f $folder/packages || $(<"$folder/packages") != "$*" ]] || return 0
  if ! command -v micromamba >/dev/null; then
    echo "This set-up takes its tools from conda-forge, and needs micromamba on the PATH." >&2
    return 1
  fi
  rm -rf -- "$folder"
  micromamba create --yes --quiet --prefix "$folder" --override-channels --channel conda-forge "$@"
  echo "$*" >"$folder/packages"
}

# One Python serves every set-up, since the tests only start programs.
make_python() {
  make_environment python python=3.11 pip
  "$python" -m pip install --quiet --disable-pip-version-check --root-user-action ignore \
    --requirement "$sources/requirements.txt"
}

# The command that runs another within the current set-up, for the two functions below.
enter=()

# build TREE OPTION... goes on after an error, so that one run shows them all.
build() {
  local tree=$1
  shift
  "${enter[@]}" cmake -S "$sources" -B "$tree" -G Ninja -DCMAKE_CXX_COMPILER_LAUNCHER=ccache \
    -DTOLKA_TESTS=ON -DTOLKA_WERROR=ON "$@"
  note_tools "$tree"
  "${enter[@]}" ninja -C "$tree" -k 0 -j "$JOBS"
}

# run_tests TREE leaves out the CUDA tests, which spend their time in NVRTC whatever built them.
run_tests() {
  make_python
  "${enter[@]}" env --chdir "$1" ctest --output-on-failure --timeout 900 --exclude-regex '^cuda$'
  "${enter[@]}" env --chdir "$sources" TOLKA_BIN="$1/bin/tolka" \
    timeout 1800 "$python" -m pytest --quiet -p no:cacheprovider -m 'not peer'
}

# Adds words to the version column of the current row.
note_version() {
  echo "$*" >>"$versions"
}

# Notes the compiler and the CMake that configured a tree.
note_tools() {
  local cmake facts
  cmake=$(sed -nE 's/^CMAKE_CACHE_(MAJOR|MINOR|PATCH)_VERSION:INTERNAL=//p' "$1/CMakeCache.txt" | paste -sd .)
  facts=$1/CMakeFiles/$cmake/CMakeCXXCompiler.cmake
  note_version "$(sed -nE 's/^set\(CMAKE_CXX_COMPILER_(ID|VERSION) "(.*)"\)/\2/p' "$facts" | sed s/GNU/GCC/ | paste -sd ' ')"
  note_version "CMake $cmake"
}

# run_rows "KNOWN..." [NAME...] calls `check NAME` for each name, or for all, and prints the table.
run_rows() {
  local known=$1 name log result status table=$'NAME\tVERSION\tRESULT' failures=0
  shift
  # shellcheck disable=SC2086
  (($# > 0)) || set -- $known
  for name in "$@"; do
    if [[ " $known " != *" $name "* ]]; then
      echo "There is no set-up named '$name'. The names are: $known" >&2
      return 2
    fi
  done

  copy_checkout
  for name in "$@"; do
    log=$work/logs/$name.log
    versions=$work/logs/$name.versions
    : >"$versions"
    echo "Checking $name; the log is $log" >&2
    # Not as a condition, within which the shell would carry on after a failure.
    set +e
    (
      set -e
      check "$name"
    ) &>"$log" </dev/null
    status=$?
    set -e
    result=passed
    if ((status != 0)); then
      tail -n 30 "$log" >&2
      result=FAILED
      failures=$((failures + 1))
    fi
    table+=$'\n'"$name"$'\t'"$(paste -sd , "$versions" | sed 's/,/, /g; s/^$/unknown/')"$'\t'$result
  done
  column -t -s $'\t' <<<"$table"
  ((failures == 0))
}
