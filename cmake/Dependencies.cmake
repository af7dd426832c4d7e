# The libraries that Tolka builds on. CUDA is not among them: it is found at run time.

find_package(Threads REQUIRED)
find_package(PkgConfig REQUIRED)
find_package(fmt REQUIRED)
find_package(nlohmann_json REQUIRED)
find_package(CLI11 REQUIRED)
find_package(ZLIB REQUIRED)
find_package(CURL REQUIRED)
pkg_check_modules(hwy REQUIRED IMPORTED_TARGET libhwy)
pkg_check_modules(sentencepiece REQUIRED IMPORTED_TARGET sentencepiece)
pkg_check_modules(utf8proc REQUIRED IMPORTED_TARGET libutf8proc)

add_library(tolka::highway INTERFACE IMPORTED)
target_link_libraries(tolka::highway INTERFACE PkgConfig::hwy)
add_library(tolka::sentencepiece INTERFACE IMPORTED)
target_link_libraries(tolka::sentencepiece INTERFACE PkgConfig::sentencepiece)
add_library(tolka::utf8proc INTERFACE IMPORTED)
target_link_libraries(tolka::utf8proc INTERFACE PkgConfig::utf8proc)
