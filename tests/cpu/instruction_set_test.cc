#include "cpu/instruction_set.h"

#include <algorithm>
#include <cfloat>
#include <cmath>

#include "cpu/open.h"
#include "cpu/processor.h"
#include "cpu/simd/kernels.h"
#include "cpu/subnormals.h"
#include "support/scratch.h"

namespace tolka::cpu {
namespace {

bool has(const std::string& feature) {
  const std::vector<std::string>& features = processor_features();
  return std::find(features.begin(), features.end(), feature) != features.end();
}

TEST(InstructionSet, TheBestThatTheProcessorHasIsChosen) {
  const testing::ScopedVariable unlimited("TOLKA_CPU_ISA", std::nullopt);
  std::string expected = "portable";
  for (const auto& [feature, kernels] : {std::pair{"sse2", "SSE2"},
                                         {"ssse3", "SSSE3"},
                                         {"avx2", "AVX2"},
                                         {"avx512_vnni", "AVX-512 VNNI"},
                                         {"amx_int8", "AMX"},
                                         {"neon", "NEON"},
                                         {"dotprod", "NEON dot product"}}) {
    if (has(feature)) expected = kernels;
  }
  const Processor processor = describe_processor();
  EXPECT_EQ(processor.kernels, expected);
  EXPECT_EQ(processor.architecture == "x86_64", has("sse2"));
  EXPECT_EQ(processor.architecture == "aarch64", has("neon"));
  EXPECT_FALSE(processor.name.empty());
  EXPECT_GE(processor.cores, 1);
  EXPECT_GE(simd::target().lanes, has("avx2") ? 8 : has("ssse3") || has("neon") ? 4 : 1);
  EXPECT_EQ(open_backend(DType::kInt8, 1)->traits().kv_cache_type,
            has("avx2") || has("neon") ? DType::kFloat16 : DType::kFloat32);
}

TEST(InstructionSet, TheLimitHoldsForFloatKernelsToo) {
  if (!has("avx2")) GTEST_SKIP() << "this processor has one width of vector";
  for (const auto& [limit, lanes] : {std::pair{"ssse3", 4}, {"avx2", 8}}) {
    const testing::ScopedVariable variable("TOLKA_CPU_ISA", limit);
    select_instruction_set();
    EXPECT_EQ(simd::target().lanes, lanes) << limit;
    EXPECT_EQ(simd::target().converts_halves, lanes == 8) << limit;
  }
}

TEST(InstructionSet, AnUnknownNameIsRefused) {
  const testing::ScopedVariable variable("TOLKA_CPU_ISA", "sse");
  EXPECT_TRUE(testing::fails_with("TOLKA_CPU_ISA is 'sse', but must be one of portable", describe_processor));
}

TEST(InstructionSet, NoneTurnsANaNIntoANumber) {
  for (const std::string& limit : instruction_set_names()) {
    const testing::ScopedVariable variable("TOLKA_CPU_ISA", limit);
    SCOPED_TRACE(select_instruction_set().name);
    std::vector<float> values(3 * simd::kMaxLanes, 1);
    values[5] = NAN;
    values[6] = -1e9;
    EXPECT_TRUE(std::isnan(simd::softmax_part(values.data(), 3 * simd::kMaxLanes).sum));
    if (!simd::target().converts_halves) continue;
    std::vector<uint16_t> halves(7);
    simd::store_row(values.data(), 7, DType::kFloat16, halves.data());
    to_float(halves.data(), DType::kFloat16, 7, values.data());
    EXPECT_TRUE(std::isnan(values[5]));
    EXPECT_EQ(values[6], -INFINITY);
  }
}

TEST(Subnormals, AreFlushedWithinTheScopeAlone) {
  volatile float smallest = FLT_MIN;
  volatile float subnormal = smallest / 2;
  volatile float result = 1;
  volatile float from_input = 1;
  {
    const WithoutSubnormals guard;
    result = smallest / 2;
    from_input = subnormal * 4;
  }
  EXPECT_EQ(float{result}, 0);
  EXPECT_EQ(float{from_input}, 0);
  EXPECT_EQ(subnormal * 4, 2 * FLT_MIN);
}

}  // namespace
}  // namespace tolka::cpu
