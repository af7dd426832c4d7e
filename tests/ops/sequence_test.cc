// Rope, SsruScan and Align.

#include <cmath>
#include <numeric>

#include "ops/align.h"
#include "ops/copy_rows.h"
#include "ops/rope.h"
#include "ops/spans.h"
#include "ops/ssru_scan.h"
#include "ops/training/tape.h"
#include "support/backends.h"
#include "support/scratch.h"

namespace tolka::testing {
namespace {

TOLKA_ON_EVERY_BACKEND(Sequence);

TEST_P(Sequence, RotatesAsTheReferenceDoes) {
  for (const int size : {4, 38, 128}) {
    for (int parts = 1; parts <= 3; ++parts) {
      const auto run = [&](ops::Backend& device) {
        std::mt19937 random(size);
        ops::RopeParameters rope{3, 1, size, {}, {}, 1e-6F, {}};
        if (parts % 2 == 1) rope.frequencies = put(device, random_matrix(size / 2, 1, 0.5F, random));
        if (parts >= 2) {
          rope.query_gain = put(device, random_matrix(size, 1, 1, random));
          rope.key_gain = put(device, random_matrix(size, 1, 1, random));
        }
        const Tensor values =
            put(device, random_matrix(7, Index{5} * size, 1, random), device.traits().activation_type);
        ops::apply_rope(device, rope, values, device.constant(random_ints(7, 130000, random)));
        return get(device, values);
      };
      EXPECT_TRUE(are_close(run(backend()), run(reference), std::min(tolerance(), 0.02)))
          << size << " " << parts;
    }
  }
}

TEST(RopeReference, TurnsTheTwoHalvesTogether) {
  ops::ReferenceBackend backend;
  const ops::RopeParameters rope{1, 1, 4, {}, {}, 0, backend.constant(std::vector<float>{M_PI / 4, 0})};
  const Tensor values = put(backend, {1, 9, {1, 2, 3, 4, 5, 6, 7, 8, 9}});
  ops::apply_rope(backend, rope, values, backend.constant(std::vector<int>{2}));
  EXPECT_TRUE(are_close(get(backend, values), {-3, 2, 1, 4, -7, 6, 5, 8, 9}, 1e-6));
}

TEST_P(Sequence, RecursFromZeroOrFromAKeptState) {
  for (const bool cached : {false, true}) {
    const auto run = [&](ops::Backend& device) {
      constexpr Index kWidth = 133;
      std::mt19937 random(1);
      PackedSpans spans(device, {{1, 1}, {5, 9}, {0, 2}, {1, 4}, {12, 12}});
      std::vector<int> slots(spans.slots);
      std::iota(slots.rbegin(), slots.rend(), 0);
      const Tensor states = put(device, random_matrix(spans.slots, kWidth, 1, random));
      if (cached) spans.layout.slots = device.constant(slots);
      const Tensor stream = put(device, random_matrix(spans.rows, kWidth, 1, random));
      ops::ssru_scan(
          device, spans.layout,
          put(device, random_matrix(spans.rows, 2 * kWidth, 2, random), device.traits().activation_type),
          cached ? states : Tensor(), stream);
      std::vector<float> all = get(device, stream);
      for (const float state : get(device, states)) all.push_back(state);
      return all;
    };
    // The inputs are exact in every type, and all else is float32.
    EXPECT_TRUE(are_close(run(backend()), run(reference), 1e-5)) << cached;
  }
}

TEST(SsruScanReference, HalvesTheStateWhenTheGateIsUndecided) {
  ops::ReferenceBackend backend;
  const PackedSpans spans(backend, {{3, 3}});
  const Tensor stream = put(backend, {3, 1, {10, 10, 10}});
  ops::ssru_scan(backend, spans.layout, put(backend, {3, 2, {4, 0, -8, 0, 8, 0}}), {}, stream);
  EXPECT_EQ(get(backend, stream), (std::vector<float>{12, 10, 12.5}));
}

// With values that name their key, attention's output is its probabilities.
TEST_P(Sequence, AlignsAsAttentionAttends) {
  constexpr int kSize = 40;
  ops::AttentionRule rule;
  rule.heads = 6;
  rule.kv_heads = 2;
  rule.head_size = kSize;
  rule.scale = 0.25F;
  const std::vector<std::pair<int, int>> sizes{{3, 37}, {1, 1}, {0, 2}, {4, 5}};
  std::mt19937 random(2);
  const PackedSpans plain(reference, sizes);
  const Matrix queries = random_matrix(plain.rows, Index{6} * kSize, 1, random);
  Matrix kv = random_matrix(plain.slots, Index{4} * kSize, 1, random);
  auto row = kv.values.begin();
  for (const auto& size : sizes) {
    for (int key = 0; key < size.second; ++key, row += kv.cols) {
      for (int i = 0; i < 2 * kSize; ++i) row[2 * kSize + i] = i % kSize == key ? 1 : 0;
    }
  }
  const Tensor attended =
      ops::attention(reference, rule, plain.layout, put(reference, queries), put(reference, kv));
  for (const int heads : {1, 5}) {
    std::vector<float> expected(Index{plain.rows} * kSize);
    for (size_t i = 0; i < expected.size() * heads; ++i)
      expected[i / heads] += attended.row<float>(i / heads / kSize)[i % heads * kSize + i / heads % kSize] /
                             static_cast<float>(heads);
    const PackedSpans spans(backend(), sizes);
    const Tensor output = backend().zeros(spans.rows, kSize, DType::kFloat32);
    ops::align(backend(), {&rule, &spans.layout, put(backend(), queries, backend().traits().activation_type),
                           put(backend(), kv, backend().traits().kv_cache_type), heads, output});
    EXPECT_TRUE(are_close(get(backend(), output), expected, 1e-5)) << heads;
  }
}

TEST_P(Sequence, AlignsOneHeadToASoundAsTheReferenceDoes) {
  const auto run = [&](ops::Backend& device) {
    ops::AttentionRule rule;
    rule.heads = rule.kv_heads = 2;
    rule.head_size = 64;
    rule.scale = 0.125F;
    std::mt19937 random(3);
    const PackedSpans spans(device, {{101, 1500}, {3, 511}, {13, 513}});
    const DType type = device.traits().activation_type;
    const Tensor queries = put(device, random_matrix(spans.rows, 128, 1, random), type);
    const Tensor kv = put(device, random_matrix(spans.slots, 256, 1, random), type);
    const Tensor output = device.zeros(spans.rows, 1500, DType::kFloat32);
    ops::align(device, {&rule, &spans.layout, queries.columns(64, 64), kv.columns(64, 64), 1, output});
    return get(device, output);
  };
  EXPECT_TRUE(are_close(run(backend()), run(reference), 1e-5));
}

TEST_P(Sequence, AnOpWithNoBackwardPassIsRefusedOnATape) {
  const Tensor values = backend().zeros(1, 16, backend().traits().activation_type);
  const ops::Tape tape(backend(), {});
  EXPECT_TRUE(
      fails_with("copy_rows has no backward pass", [&] { ops::copy_rows(backend(), values, values); }));
}

}  // namespace
}  // namespace tolka::testing
