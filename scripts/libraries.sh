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
