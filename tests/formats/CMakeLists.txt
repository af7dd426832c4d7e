file(GLOB sources CONFIGURE_DEPENDS *_test.cc)
tolka_test(formats SOURCES ${sources} USES tolka_formats)
target_compile_definitions(formats_test PRIVATE TOLKA_FORMAT_SAMPLES="${CMAKE_CURRENT_SOURCE_DIR}/samples")

add_executable(write_new_model write_new_model.cc)
target_include_directories(write_new_model PRIVATE ${PROJECT_SOURCE_DIR}/tests)
target_link_libraries(write_new_model PRIVATE tolka_formats)

add_executable(print_outputs print_outputs.cc)
target_link_libraries(print_outputs PRIVATE tolka_api)

add_executable(print_tokens print_tokens.cc)
target_link_libraries(print_tokens PRIVATE tolka_formats)
