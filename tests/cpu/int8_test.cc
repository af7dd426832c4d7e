#include "cpu/int8.h"

#include <cmath>

#include "core/host_memory.h"
#include "cpu/instruction_set.h"
#include "support/backends.h"
#include "support/scratch.h"

namespace tolka::cpu {
namespace {

constexpr Index kDepth = 6 * kBlock;
constexpr Index kRowBytes = quantized_row_bytes(kDepth);

Int8Kernels kernels_up_to(const std::string& limit) {
  const testing::ScopedVariable variable("TOLKA_CPU_ISA", limit);
  return select_instruction_set();
}

// Rows that press on every bound at once: equal magnitudes with matching signs, in runs of each length.
std::vector<std::vector<float>> hard_rows() {
  std::mt19937 random(1);
  std::vector<std::vector<float>> rows;
  for (Index i = 0; i < kStrip; ++i) {
    std::vector<float> row = testing::random_matrix(1, kDepth, 1, random).values;
    const Index run = 1 + i / 4 * 2;
    for (Index j = 0; j < kDepth && i % 4 < 3; ++j) {
      const float signs[] = {1, -1, j % 2 == 0 ? 1.0F : -1.0F};
      row[j] = j % kBlock < run ? signs[i % 4] : 0;
    }
    rows.push_back(row);
  }
  return rows;
}

TEST(Int8, EveryInstructionSetGivesTheExactGemmOfTheSameIntegers) {
  const std::vector<std::vector<float>> rows = hard_rows();
  std::vector<int8_t> weights(kStrip * kRowBytes);
  std::vector<int8_t> expected_rows(kStrip * kRowBytes);
  const Memory strip = allocate_host(kStrip * kDepth);
  for (Index i = 0; i < kStrip; ++i) {
    quantize_portable(rows[i].data(), kDepth, kWeightLimits, &weights[i * kRowBytes]);
    quantize_portable(rows[i].data(), kDepth, kActivationLimits, &expected_rows[i * kRowBytes]);
    for (Index j = 0; j < kDepth; ++j) {
      const Index place = i / kPanel * kPanel * kDepth + j / 4 * 4 * kPanel + i % kPanel * 4 + j % 4;
      static_cast<uint8_t*>(strip.get())[place] = pack_weight(weights[i * kRowBytes + j]);
    }
  }
  for (const std::string& limit : instruction_set_names()) {
    const Int8Kernels kernels = kernels_up_to(limit);
    SCOPED_TRACE(kernels.name);
    std::vector<int8_t> quantized(kStrip * kRowBytes);
    for (Index i = 0; i < kStrip; ++i) {
      kernels.quantize(rows[i].data(), kDepth, kActivationLimits, &quantized[i * kRowBytes]);
    }
    ASSERT_EQ(quantized, expected_rows);
    for (const Index count : {1, 2, 3, 4, 5, 6, 7, 13, 16, 17, 47, 64}) {
      const Tensor sums = Tensor::over(allocate_host(count * kStrip * 4), count, kStrip, DType::kInt32);
      kernels.multiply({quantized.data(), kRowBytes, count, kDepth, static_cast<uint8_t*>(strip.get()),
                        sums.as<int32_t>()});
      for (Index i = 0; i < count * kStrip; ++i) {
        int32_t sum = 0;
        for (Index j = 0; j < kDepth; ++j)
          sum += quantized[i / kStrip * kRowBytes + j] * weights[i % kStrip * kRowBytes + j];
        ASSERT_EQ(sums.as<int32_t>()[i], sum) << "row " << i / kStrip << ", output " << i % kStrip;
      }
    }
  }
}

TEST(Int8, ZerosGetAScaleOfZeroAndInfinityNone) {
  for (const std::string& limit : instruction_set_names()) {
    const Int8Kernels kernels = kernels_up_to(limit);
    std::vector<float> values(kDepth);
    std::vector<int8_t> row(kRowBytes, 1);
    EXPECT_EQ(kernels.quantize(values.data(), kDepth, kActivationLimits, row.data()), 0);
    EXPECT_EQ(row, std::vector<int8_t>(kRowBytes));
    for (const float fault : {INFINITY, NAN}) {
      values[70] = fault;
      EXPECT_TRUE(std::isnan(kernels.quantize(values.data(), kDepth, kActivationLimits, row.data())))
          << limit;
    }
  }
}

// A cache of packed weights must not depend on which instruction set wrote it.
TEST(Int8, EveryInstructionSetQuantizesToTheSameBytesAndScale) {
  std::mt19937 random(2);
  for (Index trial = 0; trial < 200; ++trial) {
    const Index depth = (1 + trial % 17) * kBlock;
    const QuantizationLimits limits = trial % 2 == 0 ? kActivationLimits : kWeightLimits;
    std::vector<float> values = testing::random_matrix(1, depth, 1, random).values;
    for (float& value : values) value *= 1.1F;  // Fills the mantissas, so that the order of a sum shows.
    std::vector<int8_t> expected(quantized_row_bytes(depth));
    const float scale = quantize_portable(values.data(), depth, limits, expected.data());
    for (const std::string& limit : instruction_set_names()) {
      std::vector<int8_t> row(expected.size());
      ASSERT_EQ(kernels_up_to(limit).quantize(values.data(), depth, limits, row.data()), scale) << limit;
      ASSERT_EQ(row, expected) << limit;
    }
  }
}

}  // namespace
}  // namespace tolka::cpu
