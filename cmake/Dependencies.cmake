# The libraries that Tolka builds on. CUDA is not among them: it is found at run time.
#
# A library that the system lacks, or has too old, is fetched at the release that Debian 12 ships, and linked
# statically. -DFETCHCONTENT_SOURCE_DIR_<NAME>=FOLDER takes a copy that is already on disk.

include(FetchContent)

# tolka_fetch(NAME OWNER/REPOSITORY TAG [OFF OPTION...]) adds a project from GitHub to the build, with the given
# options of its own turned off, and sets NAME_SOURCE_DIR.
function(tolka_fetch name repository tag)
  cmake_parse_arguments(FETCH "" "" "OFF" ${ARGN})
  message(STATUS "No suitable ${name} on this system; building ${repository} ${tag}")
  foreach(option ${FETCH_OFF})
    set(${option} OFF CACHE INTERNAL "")
  endforeach()
  set(BUILD_SHARED_LIBS OFF)
  set(CMAKE_POLICY_DEFAULT_CMP0063 NEW)  # Hides the symbols of static libraries too.
  set(CMAKE_POLICY_DEFAULT_CMP0077 NEW)  # Lets the variable above override an option().
  set(CMAKE_POLICY_VERSION_MINIMUM 3.5)  # CMake 4 refuses projects that ask for less.
  if(POLICY CMP0135)
    cmake_policy(SET CMP0135 NEW)
  endif()

  # Their warnings are not ours to mend.
  get_directory_property(our_options COMPILE_OPTIONS)
  add_compile_options(-w)
  set(source URL https://github.com/${repository}/archive/refs/tags/${tag}.tar.gz TLS_VERIFY ON)
  if(CMAKE_VERSION VERSION_GREATER_EQUAL 3.28)
    FetchContent_Declare(${name} ${source} EXCLUDE_FROM_ALL)
    FetchContent_MakeAvailable(${name})
  else()
    FetchContent_Declare(${name} ${source})
    FetchContent_Populate(${name})
    add_subdirectory(${${name}_SOURCE_DIR} ${${name}_BINARY_DIR} EXCLUDE_FROM_ALL)
  endif()
  set_directory_properties(PROPERTIES COMPILE_OPTIONS "${our_options}")
  set(${name}_SOURCE_DIR ${${name}_SOURCE_DIR} PARENT_SCOPE)
endfunction()

# Marks a fetched target's headers as system headers, as they would be if installed.
function(tolka_quiet_headers target)
  get_target_property(folders ${target} INTERFACE_INCLUDE_DIRECTORIES)
  set_target_properties(${target} PROPERTIES INTERFACE_SYSTEM_INCLUDE_DIRECTORIES "${folders}")
endfunction()

find_package(Threads REQUIRED)
find_package(PkgConfig REQUIRED)
find_package(ZLIB REQUIRED)
find_package(CURL REQUIRED)
find_package(OpenSSL 1.1 REQUIRED COMPONENTS Crypto)

# These two are under the LGPL, so they are never fetched and linked statically.
pkg_check_modules(sndfile REQUIRED IMPORTED_TARGET sndfile>=1.0.28)
pkg_check_modules(soxr REQUIRED IMPORTED_TARGET soxr)

# glibc has iconv. But where GNU libiconv is installed, as in many conda environments, its header may come first.
add_library(tolka::iconv INTERFACE IMPORTED)
find_library(TOLKA_ICONV iconv)
if(TOLKA_ICONV)
  target_link_libraries(tolka::iconv INTERFACE ${TOLKA_ICONV})
endif()

# Only Boost's headers are used, and they serve every processor.
find_path(TOLKA_BOOST boost/beast.hpp CMAKE_FIND_ROOT_PATH_BOTH)
if(NOT TOLKA_BOOST)
  message(FATAL_ERROR "Boost's headers (1.71 or later) are missing; install libboost-dev, or set TOLKA_BOOST to their folder")
endif()
add_library(tolka::boost INTERFACE IMPORTED)
target_include_directories(tolka::boost INTERFACE ${TOLKA_BOOST})

# CLD2 has no releases to fetch. Without it, languages are not detected.
add_library(tolka::cld2 INTERFACE IMPORTED)
find_library(TOLKA_CLD2 cld2)
find_path(TOLKA_CLD2_HEADERS cld2/public/compact_lang_det.h)
if(TOLKA_CLD2 AND TOLKA_CLD2_HEADERS)
  target_include_directories(tolka::cld2 INTERFACE ${TOLKA_CLD2_HEADERS})
  target_link_libraries(tolka::cld2 INTERFACE ${TOLKA_CLD2})
  target_compile_definitions(tolka::cld2 INTERFACE TOLKA_HAS_CLD2)
else()
  message(STATUS "No CLD2 on this system; languages will not be detected")
endif()

find_package(fmt 8 QUIET)
if(NOT fmt_FOUND)
  tolka_fetch(fmt fmtlib/fmt 9.1.0 OFF FMT_INSTALL)
  tolka_quiet_headers(fmt)
endif()

find_package(nlohmann_json 3.9 QUIET)
if(NOT nlohmann_json_FOUND)
  tolka_fetch(nlohmann_json nlohmann/json v3.11.2 OFF JSON_Install)
  tolka_quiet_headers(nlohmann_json)
endif()

find_package(CLI11 2.1 QUIET)
if(NOT CLI11_FOUND)
  tolka_fetch(cli11 CLIUtils/CLI11 v2.1.2 OFF CLI11_INSTALL)
  tolka_quiet_headers(CLI11)
endif()

add_library(tolka::highway INTERFACE IMPORTED)
pkg_check_modules(hwy QUIET IMPORTED_TARGET libhwy>=1.0.3)
if(hwy_FOUND)
  target_link_libraries(tolka::highway INTERFACE PkgConfig::hwy)
else()
  tolka_fetch(highway google/highway 1.0.3
    OFF HWY_ENABLE_CONTRIB HWY_ENABLE_EXAMPLES HWY_ENABLE_INSTALL HWY_ENABLE_TESTS)
  tolka_quiet_headers(hwy)
  target_link_libraries(tolka::highway INTERFACE hwy)
endif()

add_library(tolka::sentencepiece INTERFACE IMPORTED)
pkg_check_modules(sentencepiece QUIET IMPORTED_TARGET sentencepiece>=0.1.97)
if(sentencepiece_FOUND)
  target_link_libraries(tolka::sentencepiece INTERFACE PkgConfig::sentencepiece)
else()
  tolka_fetch(sentencepiece google/sentencepiece v0.1.97 OFF SPM_ENABLE_SHARED SPM_ENABLE_TCMALLOC)
  # It counts on an indirect include that newer standard libraries have dropped.
  target_compile_options(sentencepiece-static PRIVATE -include cstdint)
  target_include_directories(tolka::sentencepiece INTERFACE ${sentencepiece_SOURCE_DIR}/src)
  target_link_libraries(tolka::sentencepiece INTERFACE sentencepiece-static)
endif()

add_library(tolka::utf8proc INTERFACE IMPORTED)
pkg_check_modules(utf8proc QUIET IMPORTED_TARGET libutf8proc)
if(utf8proc_FOUND)
  target_link_libraries(tolka::utf8proc INTERFACE PkgConfig::utf8proc)
else()
  tolka_fetch(utf8proc JuliaStrings/utf8proc v2.8.0 OFF UTF8PROC_INSTALL)
  tolka_quiet_headers(utf8proc)
  target_link_libraries(tolka::utf8proc INTERFACE utf8proc)
endif()

add_library(tolka::pcre2 INTERFACE IMPORTED)
pkg_check_modules(pcre2 QUIET IMPORTED_TARGET libpcre2-8>=10.32)
if(pcre2_FOUND)
  target_link_libraries(tolka::pcre2 INTERFACE PkgConfig::pcre2)
else()
  set(PCRE2_SUPPORT_JIT ON CACHE INTERNAL "")
  tolka_fetch(pcre2 PCRE2Project/pcre2 pcre2-10.42
    OFF PCRE2_BUILD_PCRE2GREP PCRE2_BUILD_TESTS PCRE2_SHOW_REPORT)
  tolka_quiet_headers(pcre2-8-static)
  target_link_libraries(tolka::pcre2 INTERFACE pcre2-8-static)
endif()

add_library(tolka::md4c INTERFACE IMPORTED)
pkg_check_modules(md4c QUIET IMPORTED_TARGET md4c-html>=0.4.8)
if(md4c_FOUND)
  target_link_libraries(tolka::md4c INTERFACE PkgConfig::md4c)
else()
  tolka_fetch(md4c mity/md4c release-0.4.8)
  target_include_directories(tolka::md4c INTERFACE ${md4c_SOURCE_DIR}/src)
  target_link_libraries(tolka::md4c INTERFACE md4c-html md4c)
endif()

add_library(tolka::libzip INTERFACE IMPORTED)
pkg_check_modules(libzip QUIET IMPORTED_TARGET libzip>=1.7.3)
if(libzip_FOUND)
  target_link_libraries(tolka::libzip INTERFACE PkgConfig::libzip)
else()
  tolka_fetch(libzip nih-at/libzip v1.7.3
    OFF BUILD_DOC BUILD_EXAMPLES BUILD_REGRESS BUILD_TOOLS ENABLE_BZIP2 ENABLE_COMMONCRYPTO ENABLE_GNUTLS ENABLE_LZMA
        ENABLE_MBEDTLS ENABLE_OPENSSL LIBZIP_DO_INSTALL)
  target_include_directories(tolka::libzip INTERFACE ${libzip_SOURCE_DIR}/lib)
  target_link_libraries(tolka::libzip INTERFACE zip)
endif()

add_library(tolka::pugixml INTERFACE IMPORTED)
pkg_check_modules(pugixml QUIET IMPORTED_TARGET pugixml>=1.10)
if(pugixml_FOUND)
  target_link_libraries(tolka::pugixml INTERFACE PkgConfig::pugixml)
else()
  tolka_fetch(pugixml zeux/pugixml v1.13)
  tolka_quiet_headers(pugixml-static)
  target_link_libraries(tolka::pugixml INTERFACE pugixml-static)
endif()

# Before 0.7, a deeply nested file overflows the stack.
add_library(tolka::yaml INTERFACE IMPORTED)
pkg_check_modules(yaml QUIET IMPORTED_TARGET yaml-cpp>=0.7)
if(yaml_FOUND)
  target_link_libraries(tolka::yaml INTERFACE PkgConfig::yaml)
else()
  tolka_fetch(yaml_cpp jbeder/yaml-cpp yaml-cpp-0.7.0
    OFF YAML_BUILD_SHARED_LIBS YAML_CPP_BUILD_CONTRIB YAML_CPP_BUILD_TESTS YAML_CPP_BUILD_TOOLS YAML_CPP_INSTALL)
  target_compile_options(yaml-cpp PRIVATE -include cstdint)  # As for SentencePiece.
  tolka_quiet_headers(yaml-cpp)
  target_link_libraries(tolka::yaml INTERFACE yaml-cpp)
endif()
