# shellcheck shell=bash
# Functions on shared libraries, for the scripts that make and check the relocatable folder.

# Prints "NAME PATH" for each library that FILE loads, directly or not. PATH is "not found" for a missing one.
needed_libraries() {
  ldd "$1" | sed -nE 's/ \(0x[0-9a-f]+\)$//; s/^\s*(\S+) => /\1 /p'
}

is_glibc() {
  [[ $1 =~ ^lib(c|m|mvec|dl|rt|pthread|resolv|util|anl)\.so || $1 =~ (^|/)ld(-linux|64) ]]
}

is_compiler_runtime() {
  [[ $1 == libstdc++.so* || $1 == libgcc_s.so* ]]
}

# These three copy licences into the folder that is their second argument.
copy_package_license() {
  if [[ -f /usr/share/doc/$1/copyright ]]; then cp "/usr/share/doc/$1/copyright" "$2/$1"; fi
}

copy_library_license() {
  local path package
  # dpkg may know a file under /lib that the loader finds under /usr/lib, or the reverse.
  path=$(realpath "$1")
  package=$(dpkg-query --search "$path" "${path#/usr}" 2>/dev/null || true)
  copy_package_license "${package%%:*}" "$2"
}

# Of what the build in $1 compiled into Tolka.
copy_embedded_licenses() {
  local license
  copy_package_license libcli11-dev "$2"
  copy_package_license nlohmann-json3-dev "$2"
  for license in "$1"/_deps/*-src/LICEN[CS]E*; do
    if [[ -f $license ]]; then cat "$license" >>"$2/$(basename "${license%-src/*}")"; fi
  done
}
