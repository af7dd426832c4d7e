# The public API is compiled once, for the shared library and for the programs that hold the engine themselves.
add_library(tolka_api OBJECT devices.cc directions.cc generator.cc languages.cc loaded_model.cc
  translation_job.cc translator.cc)
target_link_libraries(tolka_api PUBLIC tolka_decode tolka_formats tolka_cpu tolka_cuda)

add_library(tolka SHARED $<TARGET_OBJECTS:tolka_api>)
target_link_libraries(tolka PRIVATE tolka_decode tolka_formats tolka_cpu tolka_cuda)
target_link_options(tolka PRIVATE LINKER:--exclude-libs,ALL)
