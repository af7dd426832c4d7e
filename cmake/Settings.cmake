# Compiler settings, and the function that declares a layer.

set(CMAKE_CXX_STANDARD 17)
set(CMAKE_CXX_STANDARD_REQUIRED ON)
set(CMAKE_CXX_EXTENSIONS OFF)
set(CMAKE_POSITION_INDEPENDENT_CODE ON)
set(CMAKE_CXX_VISIBILITY_PRESET hidden)
set(CMAKE_VISIBILITY_INLINES_HIDDEN ON)
set(CMAKE_EXPORT_COMPILE_COMMANDS ON)
set(CMAKE_RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/bin)
set(CMAKE_LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/lib)
set(CMAKE_CXX_FLAGS_RELEASE "-O2 -DNDEBUG")

# Were the compiler free to fuse a multiply and an add, it could do so for one tile shape and not for
# another, and a line's result would depend on its batch.
add_compile_options(-Wall -Wextra -ffp-contract=off)
if(TOLKA_WERROR)
  add_compile_options(-Werror)
endif()
if(TOLKA_FUZZ)
  if(NOT CMAKE_CXX_COMPILER_ID MATCHES Clang)
    message(FATAL_ERROR "TOLKA_FUZZ needs Clang; use a new build folder and -DCMAKE_CXX_COMPILER=clang++")
  endif()
  set(TOLKA_SANITIZE address,undefined)
  add_compile_options(-fsanitize=fuzzer-no-link)
  add_compile_definitions(_GLIBCXX_ASSERTIONS)
endif()
if(TOLKA_SANITIZE)
  add_compile_options(-fsanitize=${TOLKA_SANITIZE} -fno-sanitize-recover=all -fno-omit-frame-pointer -g1 -O1)
  add_link_options(-fsanitize=${TOLKA_SANITIZE})
endif()

# tolka_layer(NAME SOURCES ... [USES ...]) declares the internal library tolka_NAME.
function(tolka_layer name)
  cmake_parse_arguments(LAYER "" "" "SOURCES;USES" ${ARGN})
  add_library(tolka_${name} STATIC ${LAYER_SOURCES})
  target_include_directories(tolka_${name} PUBLIC ${PROJECT_SOURCE_DIR}/src ${PROJECT_SOURCE_DIR}/include)
  target_link_libraries(tolka_${name} PUBLIC ${LAYER_USES})
endfunction()

# tolka_embed(LAYER PATTERN...) sets `embedded` to a source that holds the text of those files. See LAYER/sources.h.
function(tolka_embed layer)
  file(GLOB_RECURSE files CONFIGURE_DEPENDS RELATIVE ${PROJECT_SOURCE_DIR}/src ${ARGN})
  list(TRANSFORM files PREPEND ${PROJECT_SOURCE_DIR}/src/ OUTPUT_VARIABLE paths)
  set(script ${PROJECT_SOURCE_DIR}/cmake/EmbedSources.cmake)
  set(output ${CMAKE_CURRENT_BINARY_DIR}/sources.cc)
  add_custom_command(
    OUTPUT ${output}
    COMMAND ${CMAKE_COMMAND} "-DFILES=${files}" -DROOT=${PROJECT_SOURCE_DIR}/src -DLAYER=${layer} -DOUTPUT=${output}
            -P ${script}
    DEPENDS ${paths} ${script}
    VERBATIM)
  set(embedded ${output} PARENT_SCOPE)
endfunction()
