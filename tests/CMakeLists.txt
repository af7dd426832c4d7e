find_package(GTest CONFIG REQUIRED)

# tolka_test(NAME SOURCES ... USES ...) declares the test program NAME_test.
function(tolka_test name)
  cmake_parse_arguments(TEST "" "" "SOURCES;USES" ${ARGN})
  add_executable(${name}_test ${TEST_SOURCES})
  target_include_directories(${name}_test PRIVATE ${PROJECT_SOURCE_DIR}/tests)
  target_link_libraries(${name}_test PRIVATE ${TEST_USES} GTest::gtest GTest::gtest_main)
  add_test(NAME ${name} COMMAND ${name}_test WORKING_DIRECTORY ${PROJECT_SOURCE_DIR})
  set_tests_properties(${name} PROPERTIES ENVIRONMENT TOLKA_CACHE=${PROJECT_BINARY_DIR}/cache)
endfunction()

add_library(test_backends STATIC support/backends.cc)
target_include_directories(test_backends PRIVATE ${PROJECT_SOURCE_DIR}/tests)
target_link_libraries(test_backends PUBLIC tolka_cpu tolka_cuda GTest::gtest)

foreach(layer core ops cpu cuda text metrics audio formats corpus decode report train documents translation doctor)
  add_subdirectory(${layer})
endforeach()
