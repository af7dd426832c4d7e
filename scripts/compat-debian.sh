# shellcheck shell=bash disable=SC2154
# The set-ups that live in Debian roots of their own. Needs compat-common.sh, and root or sudo.

as_root() {
  if ((EUID == 0)); then "$@"; else sudo --preserve-env "$@"; fi
}

# make_root RELEASE SUITE makes a root with apt and make, which reaches the network as this system does.
make_root() {
  local root=$work/roots/debian-$1 file
  if [[ ! -f $root/complete ]]; then
    as_root rm -rf --one-file-system -- "$root"
    as_root unshare --mount debootstrap --variant=minbase --merged-usr --include=make "$2" "$root" \
      ${DEBIAN_MIRROR:+"$DEBIAN_MIRROR"}
    as_root touch "$root/complete"
  fi
  for file in /etc/{hosts,resolv.conf,pip.conf}; do
    if [[ -f $file ]]; then as_root cp --dereference --remove-destination "$file" "$root/etc"; fi
  done
  apt-config dump | { grep -iE '^Acquire::(https?::Proxy|Check-)' || true; } |
    as_root tee "$root/etc/apt/apt.conf.d/99host" >/dev/null
  as_root cp --dereference "${SSL_CERT_FILE:-/etc/ssl/certs/ca-certificates.crt}" "$root/etc/host-certificates.crt"
  note_version "Debian $(<"$root/etc/debian_version")"
}

# in_root RELEASE COMMAND... runs in the copy of the checkout. The work folder has the same path inside as outside.
# The mounts are private to the command, and end with it.
in_root() {
  local root=$work/roots/debian-$1 name
  shift
  local variables=(HOME=/root LANG=C.UTF-8 PATH=/usr/sbin:/usr/bin:/sbin:/bin DEBIAN_FRONTEND=noninteractive
    {SSL_CERT_FILE,CURL_CA_BUNDLE,PIP_CERT}"=/etc/host-certificates.crt")
  for name in $(compgen -e | grep -iE '^(HF_HUB_.*|HF_ENDPOINT|PIP_INDEX_URL|(https?|no)_proxy|JOBS)$'); do
    variables+=("$name=${!name}")
  done
  # shellcheck disable=SC2016
  as_root unshare --mount sh -ec '
    root=$1 work=$2
    shift 2
    mkdir -p "$root$work"
    mount --bind "$work" "$root$work"
    for folder in /dev /proc /sys; do mount --rbind "$folder" "$root$folder"; done
    exec chroot "$root" "$@"' sh "$root" "$work" env --ignore-environment --chdir "$sources" "${variables[@]}" "$@"
}

install_in_root() {
  # shellcheck disable=SC2016
  local release=$1 format='${db:Status-Status}\n'
  shift
  [[ $(in_root "$release" dpkg-query --show --showformat "$format" "$@" 2>&1 | sort -u) != installed ]] || return 0
  in_root "$release" apt-get --quiet update
  in_root "$release" apt-get --quiet install --yes --no-install-recommends --no-remove "$@"
}

# What a new user types, on a system that has nothing but make.
check_debian_12() {
  local tree=$work/trees/debian-12
  local make=(in_root 12 timeout 3600 make BUILD="$tree" VENV=/root/venv CMAKE_FLAGS=-DTOLKA_WERROR=ON)
  make_root 12 bookworm
  "${make[@]}" demo
  note_tools "$tree"
  "${make[@]}" test
}

# The same tree, without the runs.
build_on_debian_12() {
  make_root 12 bookworm
  in_root 12 scripts/install-packages.sh build test
  in_root 12 scripts/build.sh "$work/trees/debian-12" all -DTOLKA_TESTS=ON -DTOLKA_WERROR=ON
  note_tools "$work/trees/debian-12"
}

# CMake's name for each library that it can fetch, and the Debian 12 source package of the same release.
declare -A source_packages=([CLI11]=cli11 [FMT]=fmtlib [HIGHWAY]=highway [NLOHMANN_JSON]=nlohmann-json3
  [LIBZIP]=libzip [MD4C]=md4c [PCRE2]=pcre2 [PUGIXML]=pugixml
  [SENTENCEPIECE]=sentencepiece [UTF8PROC]=utf8proc [YAML_CPP]=yaml-cpp)

# Unpacks the authors' archives, without Debian's patches, and sets `offline` to the options that name them.
unpack_libraries() {
  local folder=$work/libraries name
  local apt=(in_root 11 env --chdir "$folder" apt-get --quiet --option Dir::Etc::SourceList="$folder/sources.list"
    --option Dir::State::Lists="$folder/lists" --option Dir::Cache="$folder/lists")
  if [[ ! -f $folder/complete ]]; then
    mkdir -p "$folder/lists/partial"
    sed 's/^deb /deb-src /; s/ bullseye / bookworm /' "$work/roots/debian-11/etc/apt/sources.list" >"$folder/sources.list"
    "${apt[@]}" update
    "${apt[@]}" source --download-only --tar-only --only-source "${source_packages[@]}"
    for name in "${source_packages[@]}"; do
      mkdir -p "$folder/$name"
      tar --extract --strip-components 1 --directory "$folder/$name" --file "$folder/$name"_*.orig.tar.?z
    done
    touch "$folder/complete"
  fi
  offline=()
  for name in "${!source_packages[@]}"; do
    offline+=("-DFETCHCONTENT_SOURCE_DIR_$name=$folder/${source_packages[$name]}")
  done
}

# Debian 11 with GCC 9 and CMake 3.16 stands in for Ubuntu 20.04, which Jetson boards run.
make_debian_11() {
  make_root 11 bullseye
  install_in_root 11 g++-9 ccache
  make_python
  [[ -d $work/cmake-3.16 ]] ||
    "$python" -m pip install --quiet --only-binary :all: --target "$work/cmake-3.16" cmake==3.16.3.post1
  chmod +x "$work"/cmake-3.16/cmake/data/bin/*
  unpack_libraries
  enter=(in_root 11 PATH="$work/cmake-3.16/cmake/data/bin:/usr/sbin:/usr/bin" CC=gcc-9 CXX=g++-9 CCACHE_BASEDIR="$work")
  "${enter[@]}" scripts/install-packages.sh build test
}

check_debian_11() {
  local tree=$work/trees/debian-11
  make_debian_11
  build "$tree" "${offline[@]}"
  run_tests "$tree"
}

# Every library that CMake can fetch is built from source here.
build_for_aarch64() {
  make_debian_11
  in_root 11 dpkg --add-architecture arm64
  install_in_root 11 g++-9-aarch64-linux-gnu \
    {libcurl4-openssl-dev,libgmock-dev,libsndfile1-dev,libsoxr-dev,libssl-dev,libstdc++6,zlib1g-dev}:arm64
  enter+=(PKG_CONFIG_LIBDIR=/usr/lib/aarch64-linux-gnu/pkgconfig)
  build "$1" "${offline[@]}" \
    -DCMAKE_SYSTEM_NAME=Linux -DCMAKE_SYSTEM_PROCESSOR=aarch64 -DCMAKE_DISABLE_FIND_PACKAGE_nlohmann_json=ON \
    -DCMAKE_C_COMPILER=aarch64-linux-gnu-gcc-9 -DCMAKE_CXX_COMPILER=aarch64-linux-gnu-g++-9
}
