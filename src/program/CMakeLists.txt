file(GLOB sources CONFIGURE_DEPENDS *.cc ../cli/*.cc ../console/*.cc ../compat/*.cc ../compat/llmc/*.cc ../compat/marian/*.cc)
add_executable(tolka_cli ${sources})
set_target_properties(tolka_cli PROPERTIES OUTPUT_NAME tolka)
set_source_files_properties(${PROJECT_SOURCE_DIR}/src/console/flags.cc ${PROJECT_SOURCE_DIR}/src/compat/marian/log.cc
  PROPERTIES COMPILE_DEFINITIONS TOLKA_VERSION="${PROJECT_VERSION}")
set_source_files_properties(${PROJECT_SOURCE_DIR}/src/compat/marian/build_info.cc
  PROPERTIES COMPILE_DEFINITIONS "TOLKA_BUILD_TYPE=\"$<CONFIG>\";TOLKA_COMPILER=\"${CMAKE_CXX_COMPILER}\"")
target_link_libraries(tolka_cli PRIVATE tolka_api tolka_ct2 tolka_distill tolka_doctor tolka_serve tolka_train CLI11::CLI11)
