# Kernels are compiled at run time, so their text goes into the program.
set(kernel_files
  activate.cu attention.cu begin_step.cu copy_rows.cu embed.cu few_rows_product.cu normalize.cu search_step.cu
  tiled_product.cu top_tokens.cu arguments.h prelude.cuh row_norm.cuh)
list(TRANSFORM kernel_files PREPEND cuda/kernels/)
list(APPEND kernel_files ops/beam_rules.h ops/records.h)
list(TRANSFORM kernel_files PREPEND ${PROJECT_SOURCE_DIR}/src/ OUTPUT_VARIABLE kernel_paths)
set(embedded ${CMAKE_CURRENT_BINARY_DIR}/sources.cc)
add_custom_command(
  OUTPUT ${embedded}
  COMMAND ${CMAKE_COMMAND} "-DFILES=${kernel_files}" -DROOT=${PROJECT_SOURCE_DIR}/src -DOUTPUT=${embedded}
          -P ${PROJECT_SOURCE_DIR}/cmake/EmbedSources.cmake
  DEPENDS ${kernel_paths} ${PROJECT_SOURCE_DIR}/cmake/EmbedSources.cmake
  VERBATIM)

tolka_layer(cuda
  SOURCES attention.cc backend.cc blas.cc compiler.cc driver.cc gpu.cc launcher.cc library.cc linear.cc manifest.cc
          output.cc rows.cc search.cc ${embedded}
  USES tolka_ops ${CMAKE_DL_LIBS})
