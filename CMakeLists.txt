cmake_minimum_required(VERSION 3.16)
project(Tolka VERSION 0.1.0 LANGUAGES CXX)

option(TOLKA_TESTS "Build the tests" OFF)
option(TOLKA_BENCHMARKS "Build the programs in bench/" OFF)
option(TOLKA_PYTHON "Build the Python package, which needs nanobind" OFF)
option(TOLKA_FUZZ "Build the libFuzzer targets, with Clang and sanitizers" OFF)
option(TOLKA_WERROR "Treat warnings as errors" OFF)
set(TOLKA_SANITIZE "" CACHE STRING "Sanitizers to build with, such as address,undefined or thread")

if(NOT CMAKE_BUILD_TYPE AND NOT CMAKE_CONFIGURATION_TYPES)
  set(CMAKE_BUILD_TYPE Release CACHE STRING "Build type" FORCE)
endif()

include(cmake/Settings.cmake)
include(cmake/Dependencies.cmake)

# Each layer links only to layers that come before it.
foreach(layer core ops parallel cpu cuda model text metrics audio hub formats corpus decode report train documents doctor api
              distill serve compat/ct2 program)
  add_subdirectory(src/${layer})
endforeach()

if(TOLKA_PYTHON)
  add_subdirectory(python)
endif()

# A wheel takes only what python/ installs.
if(NOT SKBUILD)
  include(cmake/Install.cmake)
endif()

if(TOLKA_TESTS)
  enable_testing()
  add_subdirectory(tests)
endif()

if(TOLKA_TESTS OR TOLKA_FUZZ)
  add_subdirectory(tests/fuzz)
endif()

if(TOLKA_BENCHMARKS)
  add_subdirectory(bench)
endif()
