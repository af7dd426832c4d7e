# Kernels are compiled at run time, so their text goes into the program.
tolka_embed(cuda kernels/*.cu kernels/*.cuh kernels/*.h ../ops/*_rules.h ../ops/records.h ../core/block_fields.h)

file(GLOB_RECURSE sources CONFIGURE_DEPENDS *.cc)
tolka_layer(cuda SOURCES ${sources} ${embedded} USES tolka_ops ${CMAKE_DL_LIBS})
