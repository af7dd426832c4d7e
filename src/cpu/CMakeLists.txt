file(GLOB_RECURSE sources CONFIGURE_DEPENDS *.cc)
tolka_layer(cpu SOURCES ${sources} USES tolka_ops tolka::highway)

# The kernels keep arrays of vectors, which scalable vectors cannot form. They use nothing of the targets above
# AVX3, and next to nothing that SSE4 adds to SSSE3, which unlike it runs on processors without AES.
target_compile_definitions(tolka_cpu PRIVATE
  "HWY_DISABLED_TARGETS=((HWY_AVX3-1)|HWY_SSE4|HWY_SVE|HWY_SVE2|HWY_SVE_256|HWY_SVE2_128|HWY_RVV)")

if(CMAKE_SYSTEM_PROCESSOR MATCHES "^(aarch64|arm64)$")
  # Every core has all of NEON that the float kernels use.
  target_compile_definitions(tolka_cpu PRIVATE HWY_COMPILE_ONLY_STATIC)
  # GCC otherwise hoists a tile's loads before it assigns registers, and then spills the sums.
  target_compile_options(tolka_cpu PRIVATE $<$<CXX_COMPILER_ID:GNU>:-fno-schedule-insns>)
endif()
