add_executable(tolka_cli line_job.cc main.cc output_file.cc score.cc status.cc translate.cc)
set_target_properties(tolka_cli PROPERTIES OUTPUT_NAME tolka)
target_compile_definitions(tolka_cli PRIVATE TOLKA_VERSION="${PROJECT_VERSION}")
target_link_libraries(tolka_cli PRIVATE tolka_api CLI11::CLI11)
