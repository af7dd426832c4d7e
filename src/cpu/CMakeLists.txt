tolka_layer(cpu
  SOURCES attention.cc backend.cc instruction_set.cc int8_avx2.cc int8_portable.cc int8_vnni.cc linear.cc output.cc
          packing.cc product.cc rows.cc simd/attention.cc simd/product.cc simd/rows.cc
          training.cc training_attention.cc simd/general_product.cc simd/gradients.cc
  USES tolka_ops tolka::highway)
# The kernels keep arrays of vectors, which scalable vectors cannot form. SSSE3 adds nothing to SSE4.
target_compile_definitions(tolka_cpu PRIVATE
  "HWY_DISABLED_TARGETS=(HWY_SSSE3|HWY_SVE|HWY_SVE2|HWY_SVE_256|HWY_SVE2_128|HWY_RVV)")
