# Kernels are compiled at run time, so their text goes into the program.
file(GLOB kernel_files CONFIGURE_DEPENDS RELATIVE ${PROJECT_SOURCE_DIR}/src
  kernels/*.cu kernels/*.cuh kernels/*.h ../ops/*_rules.h ../ops/records.h)
list(TRANSFORM kernel_files PREPEND ${PROJECT_SOURCE_DIR}/src/ OUTPUT_VARIABLE kernel_paths)
set(embedded ${CMAKE_CURRENT_BINARY_DIR}/sources.cc)
add_custom_command(
  OUTPUT ${embedded}
  COMMAND ${CMAKE_COMMAND} "-DFILES=${kernel_files}" -DROOT=${PROJECT_SOURCE_DIR}/src -DOUTPUT=${embedded}
          -P ${PROJECT_SOURCE_DIR}/cmake/EmbedSources.cmake
  DEPENDS ${kernel_paths} ${PROJECT_SOURCE_DIR}/cmake/EmbedSources.cmake
  VERBATIM)

tolka_layer(cuda
  SOURCES attention.cc backend.cc blas.cc blas_search.cc card.cc compiler.cc compiler_search.cc driver.cc
          driver_search.cc gpu.cc launcher.cc library.cc linear.cc manifest.cc output.cc places.cc product.cc rows.cc
          search.cc target.cc training.cc training_manifest.cc weights.cc ${embedded}
  USES tolka_ops ${CMAKE_DL_LIBS})
