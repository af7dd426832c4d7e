# Kernels are compiled at run time, so their text goes into the program.
tolka_embed(cuda kernels/*.cu kernels/*.cuh kernels/*.h ../ops/*_rules.h ../ops/records.h)

tolka_layer(cuda
  SOURCES attention.cc backend.cc blas.cc blas_search.cc card.cc compiler.cc compiler_search.cc driver.cc
          driver_search.cc gpu.cc gradient_queue.cc launcher.cc library.cc linear.cc manifest.cc nccl.cc output.cc
          places.cc product.cc rows.cc search.cc skinny_gemm.cc target.cc training.cc training_manifest.cc weights.cc
          ${embedded}
  USES tolka_ops ${CMAKE_DL_LIBS})
