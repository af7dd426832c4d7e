// A query's bits depend on its position alone, and not on chunks, neighbours or threads.

#include "ops/attention.h"

#include <algorithm>
#include <cmath>
#include <numeric>

#include "core/error.h"
#include "cpu/open.h"
#include "support/backends.h"

namespace tolka::testing {
namespace {

TOLKA_ON_BACKENDS(CpuAttention, cpu_cases());

struct Case {
  int heads;
  int kv_heads;
  int head_size;
  int length;
  int window = 0;
  bool biased = false;
  bool long_contexts = false;
};

// The sizes of a stream's chunks, which go round.
using Chunks = std::vector<int>;

class Prompt {
 public:
  Prompt(const Case& c, ops::Backend& backend)
      : rule{c.heads, c.kv_heads, c.head_size, 0.3F, true, c.window, {}},
        length_(c.length),
        width_(Index{c.heads} * c.head_size),
        kv_width_(Index{2} * c.kv_heads * c.head_size) {
    rule.long_contexts = c.long_contexts;
    std::mt19937 random(c.length);
    if (c.biased) {
      rule.bias = {put(backend, random_matrix(6, c.heads, 1, random)),
                   backend.constant(random_ints(141, 6, random))};
    }
    qkv_ = random_matrix(c.length, width_ + kv_width_, 1, random);
  }

  // With no KV cache, as scoring does.
  std::vector<float> read_whole(ops::Backend& backend) const {
    const Tensor qkv = put(backend, qkv_);
    const ops::AttentionLayout layout{
        backend.constant(std::vector<ops::AttentionSpan>{{0, length_, 0, length_}}), {}, length_, length_};
    return get(backend,
               ops::attention(backend, rule, layout, qkv.columns(0, width_), qkv.columns(width_, kv_width_)));
  }

  // Each stream reads it into scattered slots of its own, and each pass has a chunk of every stream.
  std::vector<std::vector<float>> read(ops::Backend& backend, const std::vector<Chunks>& streams) const {
    const auto slots = static_cast<int>(streams.size()) * length_;
    std::vector<int> table(slots);
    std::iota(table.begin(), table.end(), 0);
    std::shuffle(table.begin(), table.end(), std::mt19937(slots));
    // A slot that is yet to be written holds no numbers, and so does the one for keys that a window has left.
    const Tensor cache =
        put(backend, {slots + 1, kv_width_, std::vector<float>((slots + 1) * kv_width_, NAN)},
            backend.traits().kv_cache_type);
    std::vector<std::vector<float>> outputs(streams.size());
    for (size_t turn = 0;; ++turn) {
      Matrix pass{0, qkv_.cols, {}};
      std::vector<ops::AttentionSpan> spans;
      ops::AttentionLayout layout;
      for (size_t i = 0; i < streams.size(); ++i) {
        const auto done = static_cast<int>(outputs[i].size() / width_);
        const int count = std::min(streams[i][turn % streams[i].size()], length_ - done);
        spans.push_back({static_cast<int>(pass.rows), count, static_cast<int>(i) * length_, done + count});
        if (rule.window > 0) std::fill_n(&table[i * length_], std::max(done + 1 - rule.window, 0), slots);
        const auto first = qkv_.values.begin() + done * qkv_.cols;
        pass.values.insert(pass.values.end(), first, first + count * qkv_.cols);
        pass.rows += count;
        layout.max_queries = std::max(layout.max_queries, count);
        layout.max_keys = std::max(layout.max_keys, done + count);
      }
      if (pass.rows == 0) return outputs;
      layout.spans = backend.constant(spans);
      layout.slots = backend.constant(table);
      const Tensor qkv = put(backend, pass);
      const std::vector<float> all =
          get(backend, ops::attention(backend, rule, layout, qkv.columns(0, width_), cache,
                                      qkv.columns(width_, kv_width_)));
      for (size_t i = 0; i < streams.size(); ++i) {
        const auto first = all.begin() + spans[i].first_query * width_;
        outputs[i].insert(outputs[i].end(), first, first + spans[i].queries * width_);
      }
    }
  }

  ops::AttentionRule rule;

 private:
  int length_;
  Index width_;
  Index kv_width_;
  Matrix qkv_;  // Of values that float16 holds exactly.
};

TEST_P(CpuAttention, GivesAPromptTheSameBitsInChunksOfAnySize) {
  const Case cases[] = {{3, 1, 64, 531},
                        {2, 2, 32, 300, 0, true},
                        {6, 3, 21, 290, 70},
                        {2, 1, 128, 600, 257},
                        {4, 4, 4, 130, 48},
                        {2, 2, 8, 130, 49},
                        {50, 1, 4, 100},
                        {2, 1, 64, 40, 8},
                        {2, 1, 64, 40, 9},
                        {1, 1, 16, 1400},
                        {3, 3, 64, 70, 0, false, true},
                        {4, 2, 21, 70, 3, false, true}};
  for (const Case& c : cases) {
    SCOPED_TRACE(fmt::format("case {}", &c - cases));
    const Prompt prompt(c, backend());
    const std::vector<float> whole = prompt.read_whole(backend());
    EXPECT_TRUE(are_close(whole, prompt.read_whole(reference), tolerance(DType::kFloat32)));
    for (const Chunks& chunks : {Chunks{c.length}, Chunks{1}, Chunks{47, 2, 5, 64, 1, 199}})
      EXPECT_TRUE(prompt.read(backend(), {chunks}).front() == whole) << "chunks of " << chunks.front();
    for (const std::vector<float>& output : prompt.read(backend(), {{3, 1, 17}, {100}, {255, 1, 1}}))
      EXPECT_TRUE(output == whole) << "beside other streams";
  }
}

void expect_same_bits_with_threads(const Case& c, DType type, const Chunks& chunks) {
  const auto one = cpu::open_backend(type, 1);
  const Prompt prompt(c, *one);
  const std::vector<float> whole = prompt.read_whole(*one);
  for (const int threads : {2, 5})
    EXPECT_TRUE(prompt.read(*cpu::open_backend(type, threads), {chunks}).front() == whole) << threads;
}

TEST(CpuAttentionThreads, ShareTheGroupOfOneQuery) {
  for (const Case& c : {Case{7, 1, 128, 400, 0, true, true}, Case{6, 2, 100, 130, 90}})
    expect_same_bits_with_threads(c, DType::kFloat32, {1});
}

TEST(CpuAttentionThreads, DoNotChangeABit) {
  for (const Case& c : {Case{9, 3, 64, 1100}, Case{4, 1, 40, 2600, 2100}})
    expect_same_bits_with_threads(c, DType::kInt8, {1, 300, 4, 20, 70});
}

// Beams and a forced prefix attend to the source together, and a greedy step alone.
TEST_P(CpuAttention, GivesAQueryOfCrossAttentionTheSameBitsAmongOthers) {
  constexpr int kQueries = 107;
  const ops::AttentionRule rule{4, 4, 24, 0.2F, false, 0, {}};
  std::mt19937 random(1);
  const Matrix queries = random_matrix(kQueries, 96, 1, random);
  for (const int keys : {48, 49, 256, 1500}) {
    const Matrix kv = random_matrix(keys, 192, 1, random);
    const std::vector<int> slots = random_ints(keys, keys, random);
    const auto attend = [&](ops::Backend& backend, int together) {
      std::vector<ops::AttentionSpan> spans;
      for (int first = 0; first < kQueries; first += together)
        spans.push_back({first, std::min(together, kQueries - first), 0, keys});
      return get(
          backend,
          ops::attention(backend, rule, {backend.constant(spans), backend.constant(slots), together, keys},
                         put(backend, queries), put(backend, kv, backend.traits().kv_cache_type)));
    };
    const std::vector<float> all = attend(backend(), kQueries);
    EXPECT_TRUE(are_close(all, attend(reference, kQueries), tolerance(DType::kFloat32))) << keys << " keys";
    for (const int together : {1, 5}) EXPECT_TRUE(attend(backend(), together) == all) << keys << " keys";
  }
}

}  // namespace
}  // namespace tolka::testing
