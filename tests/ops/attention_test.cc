#include "ops/attention.h"

#include <algorithm>
#include <numeric>

#include "ops/rope.h"
#include "ops/spans.h"
#include "support/backends.h"
#include "support/scratch.h"

namespace tolka::testing {
namespace {

TOLKA_ON_EVERY_BACKEND(Attention);
TOLKA_ON_BACKENDS(LongAttention, gpu_cases());

enum class KvPlace { kOwnRows, kPaged, kPagedWithNewKv };

struct Case {
  int heads;
  int kv_heads;
  int head_size;
  KvPlace kv;
  std::vector<std::pair<int, int>> spans;  // Queries and keys.
  bool causal = false;
  int window = 0;
  bool biased = false;
  int rope_parts = 0;  // 1 for RoPE, 2 for QK norm, 3 for both.
  float cap = 0;
};

// The output, followed by the memory afterwards.
std::pair<std::vector<float>, std::vector<float>> run(ops::Backend& backend, const Case& c) {
  std::mt19937 random(c.head_size);
  ops::AttentionRule rule{c.heads,  c.kv_heads, c.head_size, 1 / std::sqrt(static_cast<float>(c.head_size)),
                          c.causal, c.window,   {},          c.cap};
  if (c.biased) {
    rule.bias = {put(backend, random_matrix(6, c.heads, 1, random)),
                 backend.constant(random_ints(11, 6, random))};
  }
  auto [layout, rows, slots] = PackedSpans(backend, c.spans);
  if (c.kv != KvPlace::kOwnRows) {
    std::vector<int> scattered(slots);
    std::iota(scattered.begin(), scattered.end(), 0);
    std::shuffle(scattered.begin(), scattered.end(), random);
    layout.slots = backend.constant(scattered);
  }
  const ops::BackendTraits& traits = backend.traits();
  const Index query_width = Index{c.heads} * c.head_size;
  const Index kv_width = Index{2} * c.kv_heads * c.head_size;
  const Tensor projected =
      put(backend, random_matrix(rows, query_width + kv_width, 1, random), traits.activation_type);
  const Tensor kv = put(backend, random_matrix(slots, kv_width, 1, random),
                        c.kv == KvPlace::kOwnRows ? traits.activation_type : traits.kv_cache_type);
  const Tensor new_kv =
      c.kv == KvPlace::kPagedWithNewKv ? projected.columns(query_width, kv_width) : Tensor();
  ops::RopeParameters parameters{c.heads, c.kv_heads, c.head_size, {}, {}, 1e-6F, {}};
  if (c.rope_parts % 2 == 1)
    parameters.frequencies = put(backend, random_matrix(c.head_size / 2, 1, 0.5F, random));
  if (c.rope_parts >= 2) {
    parameters.query_gain = put(backend, random_matrix(c.head_size, 1, 1, random));
    parameters.key_gain = put(backend, random_matrix(c.head_size, 1, 1, random));
  }
  const ops::Rope rope{&parameters, projected, backend.constant(random_ints(rows, 130000, random))};
  const Tensor output = ops::attention(backend, rule, layout, projected.columns(0, query_width), kv, new_kv,
                                       parameters ? &rope : nullptr);
  return {get(backend, output), get(backend, kv)};
}

// No weights take part, so with int8 ones the error is that of the activations' type. Each span is judged by
// itself, since the outputs of a long one are much smaller than those of a short one.
void expect_spans_match(ops::Backend& backend, const std::vector<Case>& cases, double tolerance) {
  ops::ReferenceBackend reference;
  for (const Case& c : cases) {
    SCOPED_TRACE(fmt::format("case {}", &c - cases.data()));
    const auto [output, kv] = run(backend, c);
    const auto [expected_output, expected_kv] = run(reference, c);
    Index first = 0;
    for (const auto& [queries, keys] : c.spans) {
      const Index end = first + Index{queries} * c.heads * c.head_size;
      if (queries == 0) continue;
      EXPECT_TRUE(are_close({output.begin() + first, output.begin() + end},
                            {expected_output.begin() + first, expected_output.begin() + end}, tolerance))
          << queries << " queries, " << keys << " keys";
      first = end;
    }
    EXPECT_TRUE(are_close(kv, expected_kv, c.rope_parts > 0 ? tolerance : 0));
    EXPECT_EQ(run(backend, c).first, output) << "whichever block ends last";
  }
}

TEST_P(LongAttention, MatchesTheReferenceInDecoding) {
  const std::vector<std::pair<int, int>> steps{{0, 0}, {1, 1},    {1, 256}, {1, 257},
                                               {0, 0}, {1, 1025}, {1, 5003}};
  std::vector<std::pair<int, int>> crowd{{1, 2100}};
  for (int i = 0; i < 300; ++i) crowd.emplace_back(1, 1 + i * 7 % 90);
  expect_spans_match(backend(),
                     {{8, 2, 128, KvPlace::kPagedWithNewKv, steps, true},
                      {4, 1, 64, KvPlace::kPagedWithNewKv, {{1, 33001}}, true},
                      {19, 1, 24, KvPlace::kPagedWithNewKv, steps, true, 700},
                      {14, 2, 72, KvPlace::kPagedWithNewKv, crowd, true},
                      {3, 3, 64, KvPlace::kPaged, {{1, 1500}, {1, 0}, {1, 1499}}},
                      {4, 2, 32, KvPlace::kOwnRows, steps},
                      {6, 2, 64, KvPlace::kPagedWithNewKv, steps, true, 0, true},
                      {8, 2, 128, KvPlace::kPagedWithNewKv, steps, true, 0, false, 3},
                      {10, 1, 64, KvPlace::kPagedWithNewKv, crowd, true, 50, false, 1},
                      {2, 1, 64, KvPlace::kPagedWithNewKv, steps, true, 0, false, 2},
                      {2, 1, 96, KvPlace::kPagedWithNewKv, steps, true, 0, false, 3},
                      {8, 4, 256, KvPlace::kPagedWithNewKv, steps, true, 700, false, 3, 1.5F},
                      {4, 1, 256, KvPlace::kPagedWithNewKv, crowd, true},
                      {8, 1, 256, KvPlace::kPagedWithNewKv, steps, true},
                      {8, 8, 256, KvPlace::kPagedWithNewKv, crowd, true, 0, false, 0, 50}},
                     tolerance(backend().traits().activation_type));
}

TEST_P(LongAttention, MatchesTheReferenceOnManyBeams) {
  std::vector<std::pair<int, int>> beams{{1, 130}, {0, 0}, {1, 65}};
  for (int i = 0; i < 1100; ++i) beams.emplace_back(1, 1 + i * 7 % 37);
  expect_spans_match(backend(),
                     {{8, 8, 64, KvPlace::kPagedWithNewKv, beams, true},
                      {3, 3, 128, KvPlace::kPagedWithNewKv, beams, true, 0, true},
                      {33, 33, 8, KvPlace::kPagedWithNewKv, beams, true, 34}},
                     tolerance(backend().traits().activation_type));
}

TEST_P(LongAttention, MatchesTheReferenceInPrefill) {
  const std::vector<std::pair<int, int>> chunks{{129, 129},  {0, 0},     {1, 300},
                                                {301, 1000}, {128, 128}, {65, 66}};
  std::vector<std::pair<int, int>> crowd(70, {3, 5});
  crowd[67] = {260, 260};
  expect_spans_match(backend(),
                     {{4, 2, 128, KvPlace::kPagedWithNewKv, chunks, true},
                      {4, 1, 64, KvPlace::kPagedWithNewKv, chunks, true},
                      {2, 1, 128, KvPlace::kPagedWithNewKv, chunks, true, 150},
                      {2, 2, 64, KvPlace::kPagedWithNewKv, crowd, true, 7},
                      {3, 1, 40, KvPlace::kPagedWithNewKv, chunks, true, 150},
                      {2, 1, 128, KvPlace::kPagedWithNewKv, {{5, 4001}}, true},
                      {2, 2, 64, KvPlace::kPaged, {{140, 1500}, {33, 0}, {200, 3}}},
                      {2, 1, 128, KvPlace::kOwnRows, {{515, 515}, {130, 7}}},
                      {2, 2, 64, KvPlace::kOwnRows, {{515, 515}, {130, 130}}, false, 0, true},
                      {2, 2, 128, KvPlace::kPagedWithNewKv, chunks, true, 0, true},
                      {2, 1, 128, KvPlace::kPagedWithNewKv, chunks, true, 0, false, 0, 1.5F},
                      {2, 1, 256, KvPlace::kPagedWithNewKv, chunks, true, 150, false, 0, 1.5F},
                      {2, 2, 200, KvPlace::kPagedWithNewKv, crowd, true},
                      {2, 1, 256, KvPlace::kOwnRows, {{515, 515}, {130, 130}}, true}},
                     tolerance(backend().traits().activation_type));
}

TEST_P(LongAttention, MatchesTheReferenceOnManySentences) {
  std::vector<std::pair<int, int>> sentences{{0, 0}, {150, 150}, {9, 0}};
  for (int i = 0; i < 320; ++i) sentences.emplace_back(1 + i * 7 % 60, 1 + i * 7 % 60);
  expect_spans_match(backend(),
                     {{16, 16, 64, KvPlace::kOwnRows, sentences},
                      {16, 4, 80, KvPlace::kOwnRows, sentences},
                      {16, 16, 128, KvPlace::kOwnRows, sentences, false, 0, true}},
                     tolerance(backend().traits().activation_type));
}

TEST_P(Attention, MatchesTheReferenceWithLargeHeadsAndSoftCaps) {
  expect_spans_match(backend(),
                     {{2, 1, 256, KvPlace::kPagedWithNewKv, {{1, 9}, {1, 300}}, true},
                      {2, 2, 256, KvPlace::kPagedWithNewKv, {{5, 5}, {40, 70}}, true, 33, false, 0, 1.5F},
                      {3, 1, 37, KvPlace::kOwnRows, {{7, 7}, {70, 70}}, false, 0, true, 0, 0.5F}},
                     tolerance(backend().traits().activation_type));
}

TEST_P(Attention, MatchesTheReference) {
  const std::vector<std::pair<int, int>> whole{{1, 1}, {17, 17}, {0, 0}, {5, 5}, {67, 67}};
  const std::vector<std::pair<int, int>> steps{{1, 1}, {1, 2}, {1, 16}, {0, 0}, {1, 33}, {1, 130}, {1, 601}};
  const std::vector<std::pair<int, int>> beams{{4, 9}, {1, 31}, {3, 1}, {5, 70}};
  const std::vector<std::pair<int, int>> chunks{{6, 6}, {3, 40}, {1, 7}};
  const std::vector<std::pair<int, int>> many(150, {4, 19});
  std::vector<std::pair<int, int>> crowd{{0, 0}};  // Enough to fill a GPU.
  std::vector<std::pair<int, int>> crowd_of_steps;
  for (int i = 0; i < 130; ++i) {
    if (i < 50) crowd.emplace_back(1 + i % 19, 1 + i % 19 + i * 7 % 36);
    crowd_of_steps.emplace_back(1, 1 + i % 50);
  }
  const Case cases[] = {{8, 8, 64, KvPlace::kOwnRows, whole},
                        {8, 8, 64, KvPlace::kOwnRows, whole, true, 0, true},
                        {8, 8, 64, KvPlace::kPagedWithNewKv, steps, true, 0, true},
                        {8, 8, 64, KvPlace::kPaged, beams},
                        {8, 8, 64, KvPlace::kPaged, many},
                        {4, 2, 32, KvPlace::kPagedWithNewKv, many, true, 6, true},
                        {4, 4, 64, KvPlace::kOwnRows, crowd},
                        {4, 4, 128, KvPlace::kOwnRows, crowd, false, 0, true},
                        {4, 2, 128, KvPlace::kPagedWithNewKv, crowd, true},
                        {3, 1, 24, KvPlace::kPagedWithNewKv, crowd, true, 18},
                        {2, 2, 72, KvPlace::kPaged, crowd},
                        {16, 8, 32, KvPlace::kPagedWithNewKv, crowd_of_steps, true},
                        {3, 3, 4, KvPlace::kOwnRows, whole, false, 0, true},
                        {6, 2, 37, KvPlace::kPagedWithNewKv, chunks, true},
                        {8, 1, 24, KvPlace::kOwnRows, whole, true, 9},
                        {2, 1, 128, KvPlace::kPagedWithNewKv, steps, true, 20},
                        {1, 1, 127, KvPlace::kPaged, beams},
                        {6, 6, 32, KvPlace::kOwnRows, {{47, 47}, {48, 300}, {201, 201}, {97, 5}}}};
  // No weights take part, so with int8 ones the error is that of the activations' type.
  const double allowed = tolerance(backend().traits().activation_type);
  for (const Case& c : cases) {
    SCOPED_TRACE(fmt::format("case {}", &c - cases));
    const auto [output, kv] = run(backend(), c);
    const auto [expected_output, expected_kv] = run(reference, c);
    EXPECT_TRUE(are_close(output, expected_output, allowed));
    EXPECT_TRUE(are_close(kv, expected_kv, 0));
  }
}

TEST(AttentionReference, WeighsValuesByTheSoftmaxOfTheScores) {
  ops::ReferenceBackend backend;
  const ops::AttentionLayout layout{
      backend.constant(std::vector<ops::AttentionSpan>{{0, 1, 0, 2}}), {}, 1, 2};
  const Tensor query = put(backend, {1, 4, {std::log(3.0F), 0, 0, 0}});
  const Tensor kv = put(backend, {2, 8, {1, 0, 0, 0, 4, 0, 8, 0, 0, 0, 0, 0, 0, 4, 8, 0}});
  EXPECT_TRUE(are_close(get(backend, ops::attention(backend, {}, layout, query, kv)), {3, 1, 8, 0}, 1e-6));
  ops::AttentionRule wide;
  wide.head_size = 257;
  EXPECT_TRUE(fails_with("head size is 257", [&] { ops::attention(backend, wide, layout, query, kv); }));
}

}  // namespace
}  // namespace tolka::testing
