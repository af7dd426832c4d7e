# The public API is compiled once, for the shared library and for the programs that hold the engine themselves.
file(GLOB_RECURSE sources CONFIGURE_DEPENDS *.cc)
add_library(tolka_api OBJECT ${sources})
target_link_libraries(tolka_api PUBLIC tolka_audio tolka_decode tolka_documents tolka_formats tolka_metrics tolka_report tolka_cpu tolka_cuda tolka::cld2)

set_source_files_properties(evaluation/metric.cc PROPERTIES COMPILE_DEFINITIONS TOLKA_VERSION="${PROJECT_VERSION}")

add_library(tolka SHARED $<TARGET_OBJECTS:tolka_api>)
target_link_libraries(tolka PRIVATE tolka_audio tolka_decode tolka_documents tolka_formats tolka_metrics tolka_report tolka_cpu tolka_cuda tolka::cld2)
target_link_options(tolka PRIVATE LINKER:--exclude-libs,ALL)
