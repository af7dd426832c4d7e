// The parts of training, each against its reference. tests/train checks the references by finite differences.

#include <algorithm>

#include "core/error.h"
#include "ops/align.h"
#include "ops/embed.h"
#include "ops/float8.h"
#include "ops/gemm.h"
#include "ops/layers.h"
#include "ops/spans.h"
#include "ops/ssru_scan.h"
#include "ops/training/activate.h"
#include "ops/training/add_dropout_norm.h"
#include "ops/training/cross_entropy.h"
#include "ops/training/muon.h"

namespace tolka::testing {
namespace {

using ops::Activation;

TOLKA_ON_EVERY_TRAINING_BACKEND(Training);

// Makes the same random tensors on any back end.
struct Maker {
  Tensor wide(Index rows, Index cols = 1) { return put(backend, random_matrix(rows, cols, 1, random)); }
  Tensor narrow(Index rows, Index cols) {
    return put(backend, random_matrix(rows, cols, 1, random), backend.traits().activation_type);
  }
  Tensor ints(Index rows, int bound) { return backend.constant(random_ints(rows, bound, random)); }

  ops::Backend& backend;
  std::mt19937 random{1};
};

// `run` takes a Maker and returns the tensors to compare.
template <typename Run>
void compare(ops::Backend& backend, double tolerance, const Run& run) {
  ops::ReferenceBackend reference;
  Maker fast{backend};
  Maker plain{reference};
  const std::vector<Tensor> actual = run(fast);
  const std::vector<Tensor> expected = run(plain);
  for (size_t i = 0; i < actual.size(); ++i) {
    if (!expected[i]) continue;
    EXPECT_TRUE(are_close(get(backend, actual[i]), get(reference, expected[i]), tolerance)) << "result " << i;
  }
}

TEST_P(Training, MultipliesInEveryForm) {
  std::vector<std::array<Index, 3>> sizes{
      {1, 1, 1}, {7, 33, 5}, {128, 64, 264}, {72, 200, 8}, {215, 290, 515}};
  // A GPU takes larger tiles once there are enough to fill it, and goes down them in bands.
  if (backend().traits().asynchronous) sizes.insert(sizes.end(), {{2200, 904, 264}, {2179, 899, 67}});
  for (const auto& size : sizes) {
    for (int form = 0; form < 5; ++form) {
      SCOPED_TRACE(fmt::format("{} x {} x {}, form {}", size[0], size[1], size[2], form));
      compare(backend(), tolerance(), [&](Maker& make) {
        const auto factor = [&](Index rows, bool transposed) {
          return ops::GemmOperand{transposed ? make.narrow(size[2], rows) : make.narrow(rows, size[2]),
                                  transposed};
        };
        ops::Gemm op;
        op.left = factor(size[0], form == 3);
        op.right = factor(size[1], form > 0);
        op.output = form < 2 || form == 4 ? make.narrow(size[0], size[1]) : make.wide(size[0], size[1]);
        if (form >= 2) op.addend = op.output;
        if (form == 0) {
          const Matrix bias = random_matrix(size[1], 1, 8, make.random);
          op.bias = put(make.backend, bias);
          op.narrow_bias = put(make.backend, bias, op.output.dtype);
          op.relu = true;
        }
        make.backend.run(op);
        return std::vector{op.output};
      });
    }
  }
}

TEST_P(Training, AddsManyBiasesGradients) {
  compare(backend(), tolerance(DType::kFloat32), [&](Maker& make) {
    std::vector<Tensor> sums;
    for (Index i = 0; i < 60; ++i) {
      const Tensor gradient = make.narrow(1 + 7 * i, 1 + 3 * i);
      sums.push_back(make.wide(gradient.cols));
      for (int times = i == 55 ? 3 : 1; times > 0; --times)
        make.backend.run(
            ops::ActivateBackward{{}, Activation::kNone, false, gradient, gradient, sums.back()});
    }
    make.backend.finish_gradients();
    return sums;
  });
}

TEST_P(Training, JoinsAndUndoesIt) {
  struct Case {
    Index rows;
    Index width;
    std::optional<ops::NormKind> norm;
    bool branch;
    bool wide;
  };
  for (const Case& c :
       {Case{1, 5, ops::NormKind::kLayer, true, false}, Case{2501, 72, ops::NormKind::kLayer, true, true},
        Case{37, 768, ops::NormKind::kRms, true, false}, Case{9, 1031, ops::NormKind::kLayer, false, true},
        Case{35, 100, {}, false, false}}) {
    SCOPED_TRACE(fmt::format("{} x {}", c.rows, c.width));
    compare(backend(), tolerance(), [&](Maker& make) {
      const ops::Norm norm =
          RandomNorm(c.norm.value_or(ops::NormKind::kRms), c.width, make.random).load(make.backend);
      const ops::Norm stream_norm =
          RandomNorm(ops::NormKind::kLayer, c.width, make.random).load(make.backend);
      const auto wide_if = [&](bool wanted) { return wanted ? make.wide(c.rows, c.width) : Tensor(); };
      const auto narrow_if = [&](bool wanted) { return wanted ? make.narrow(c.rows, c.width) : Tensor(); };
      const ops::Dropout dropout{0.3F, make.ints(c.rows, INT32_MAX), 5};
      ops::AddDropoutNorm op{wide_if(true),
                             narrow_if(c.branch),
                             dropout,
                             c.norm ? &norm : nullptr,
                             {},
                             narrow_if(true),
                             make.wide(c.rows, 2),
                             c.wide && c.branch ? &stream_norm : nullptr};
      op.sum = op.stream;
      make.backend.run(op);
      ops::AddDropoutNormBackward back{op.sum,
                                       op.moments,
                                       op.dropout,
                                       op.norm,
                                       c.branch ? narrow_if(true) : wide_if(true),
                                       wide_if(c.wide),
                                       wide_if(!c.wide),
                                       {},
                                       narrow_if(c.branch),
                                       make.wide(c.width),
                                       make.wide(c.width),
                                       make.wide(c.width)};
      back.stream_gradient = c.wide ? back.wide_output_gradient : back.sum_gradient;
      make.backend.run(back);
      return std::vector{op.sum,
                         op.output,
                         op.moments,
                         back.stream_gradient,
                         back.branch_gradient,
                         back.gain_gradient,
                         back.bias_gradient,
                         back.branch_bias_gradient};
    });
  }
}

TEST_P(Training, DropsTheSameValuesAtTheRightRate) {
  compare(backend(), 0, [&](Maker& make) {
    const ops::Dropout dropout{0.25F, make.ints(100, INT32_MAX), 2};
    const ops::Drop op{put(make.backend, {100, 333, std::vector<float>(33300, 1)}), dropout};
    make.backend.run(op);
    const std::vector<float> values = get(make.backend, op.values);
    EXPECT_NEAR(std::count(values.begin(), values.end(), 1 / 0.75F), 24975, 320);  // Four deviations.
    return std::vector{op.values};
  });
  compare(backend(), tolerance(), [&](Maker& make) {
    const ops::Drop op{make.narrow(9, 333), {0.3F, make.ints(9, INT32_MAX), 2}};
    make.backend.run(op);
    return std::vector{op.values};
  });
}

TEST_P(Training, ActivatesAndUndoesIt) {
  for (const Activation activation :
       {Activation::kNone, Activation::kRelu, Activation::kGelu, Activation::kGeluTanh, Activation::kSwish}) {
    for (const bool gated : {false, true}) {
      SCOPED_TRACE(fmt::format("activation {}, gated {}", static_cast<int>(activation), gated));
      compare(backend(), tolerance(), [&](Maker& make) {
        const Index rows = gated ? 3 : 611;
        const Index cols = gated ? 37 : 72;
        const ops::Activate op{make.narrow(rows, gated ? 2 * cols : cols), activation, gated,
                               make.narrow(rows, cols)};
        make.backend.run(op);
        const Tensor gradient = make.narrow(rows, cols);
        const ops::ActivateBackward back{op.input,
                                         activation,
                                         gated,
                                         gradient,
                                         gated ? make.narrow(rows, 2 * cols) : gradient,
                                         make.wide(op.input.cols)};
        make.backend.run(back);
        return std::vector{op.output, back.input_gradient, back.bias_gradient};
      });
    }
  }
}

TEST_P(Training, TurnsLogitsIntoLossesAndGradients) {
  for (const int classes : {3, 64, 1001, 50257}) {
    compare(backend(), tolerance(), [&](Maker& make) {
      const ops::CrossEntropy op{make.narrow(4, round_up(classes, 64)),
                                 classes,
                                 make.backend.constant(std::vector<int>{0, classes - 1, classes / 2, 1}),
                                 make.backend.constant(std::vector<float>{1, 0.5F, 2, 0}),
                                 classes == 64 ? 0 : 0.1F,
                                 1000,
                                 make.wide(4)};
      make.backend.run(op);
      // The labels' gradients would dwarf the others.
      return std::vector{op.losses, op.logits, op.logits.slice(0, 1).columns(1, classes - 1)};
    });
  }
}

TEST_P(Training, AddsTheEmbeddingsGradients) {
  for (const auto& size : std::vector<std::array<int, 3>>{{1, 5, 9}, {3000, 600, 3}, {1111, 37, 1500}}) {
    compare(backend(), 1e-5, [&](Maker& make) {
      const ops::EmbedBackward op{make.wide(size[0], size[1]), make.ints(size[0], size[2]), 1.5F, 2,
                                  make.wide(size[2], size[1])};
      make.backend.run(op);
      return std::vector{op.table_gradient};
    });
  }
}

TEST_P(Training, StepsTheOptimizer) {
  constexpr Index kCount = 77 * ops::kFlatMultiple;
  const auto step = [&](Maker& make) {
    const ops::AdamStep op{{0.5F, 0.9F, 0.95F, 1e-2F, 0.1F, 3, 0.01F, 0.25F, 0},
                           make.wide(kCount),
                           make.wide(kCount),
                           make.wide(kCount),
                           put(make.backend, {kCount, 1, std::vector<float>(kCount, 0.5F)}),
                           make.wide(kCount),
                           make.narrow(kCount, 1)};
    const auto norm = static_cast<float>(ops::euclidean_norm(make.backend, op.gradients));
    make.backend.run(op);
    return std::pair(std::vector{op.gradients, op.weights, op.first_moments, op.second_moments, op.average,
                                 put(make.backend, {1, 1, {norm}})},
                     op.narrow_weights);
  };
  compare(backend(), 1e-6, [&](Maker& make) { return step(make).first; });
  compare(backend(), tolerance(), [&](Maker& make) { return std::vector{step(make).second}; });
}

TEST_P(Training, FollowsMuonsDirection) {
  constexpr Index kCount = 77 * ops::kFlatMultiple;
  compare(backend(), 1e-6, [&](Maker& make) {
    const ops::Nesterov ahead{0.5F, make.wide(kCount), make.wide(kCount)};
    make.backend.run(ahead);
    const ops::AdamStep op{{0, 0, 0, 0, 0, 0, 0.01F, 0.25F, 0.5F},
                           ahead.gradients,
                           make.wide(kCount),
                           {},
                           {},
                           make.wide(kCount),
                           {}};
    make.backend.run(op);
    return std::vector{ahead.momenta, op.gradients, op.weights, op.average};
  });
}

// Each of the five steps rounds three products, and magnifies what was rounded before.
TEST_P(Training, Orthogonalizes) {
  for (const auto& size : std::vector<std::array<Index, 2>>{{1, 5}, {37, 11}, {64, 192}, {256, 128}}) {
    const Index length = size[0] * size[1];
    compare(backend(), 20 * tolerance(), [&](Maker& make) {
      const ops::Orthogonalize op{make.wide(4 * length + 3),
                                  make.backend.constant(std::vector<Index>{2 * length + 3, 0, length}),
                                  size[0], size[1], 30};
      make.backend.clear(op.buffer.row(length), length * size_of(DType::kFloat32));
      make.backend.run(op);
      return std::vector{op.buffer};
    });
  }
}

TEST(OrthogonalizeReference, EvensOutSingularValues) {
  ops::ReferenceBackend backend;
  const ops::Orthogonalize op{put(backend, {6, 1, {0, 9, 0, 0, 0, -0.1F}}),
                              backend.constant(std::vector<Index>{0}), 2, 3};
  backend.run(op);
  const std::vector<float> values = get(backend, op.buffer);
  EXPECT_NEAR(values[1], 0.95, 0.3);
  EXPECT_NEAR(values[5], -0.95, 0.3);
  EXPECT_EQ(std::count(values.begin(), values.end(), 0.0F), 4);
}

TOLKA_ON_BACKENDS(Float8, gpu_cases());

TEST_P(Float8, MultipliesWholeMatricesAndTheirTransposes) {
  if (!backend().traits().trains_in_float8) GTEST_SKIP() << "it is for fp8";
  for (const auto& size :
       std::vector<std::array<Index, 3>>{{16, 16, 16}, {48, 400, 144}, {1040, 2064, 272}}) {
    compare(backend(), tolerance(DType::kBFloat16), [&](Maker& make) {
      const auto factor = [&](Index rows, bool transposed) -> ops::GemmOperand {
        const Tensor input = transposed ? make.narrow(size[2], rows) : make.narrow(rows, size[2]);
        if (!make.backend.traits().trains_in_float8) {
          ops::round_to_float8(input.as<float>(), rows * size[2]);
          return {input, transposed};
        }
        const ops::RoundToFloat8 op{input, make.backend.zeros(input.rows, input.cols, DType::kFloat8),
                                    make.backend.zeros(input.cols, input.rows, DType::kFloat8),
                                    make.backend.zeros(1, 1, DType::kFloat32)};
        make.backend.round(op);
        return {transposed ? op.transpose : op.output, false, op.scale};
      };
      ops::Gemm op{factor(size[0], false), factor(size[1], true), make.wide(size[0], size[1]), {}, {}, {}};
      op.addend = op.output;
      make.backend.run(op);
      return std::vector{op.output};
    });
  }
}

TEST_P(Training, RoundsWeightsAndCarriesTheErrors) {
  for (const Index count : {1, 37, 200003}) {
    const auto round = [&](Maker& make) {
      ops::RoundWeights op{count == 37 ? 7 : 127, make.wide(count),
                           put(make.backend, random_matrix(count, 1, 0.01F, make.random)),
                           make.narrow(count, 1)};
      make.backend.run(op);
      return op;
    };
    compare(backend(), 1e-4, [&](Maker& make) {
      const ops::RoundWeights op = round(make);
      return count > 1 ? std::vector{op.weights, op.errors} : std::vector{op.weights};
    });
    compare(backend(), tolerance(), [&](Maker& make) { return std::vector{round(make).narrow_weights}; });
  }
}

TEST(RoundingReference, KeepsTheLargestWeightAndZeros) {
  ops::ReferenceBackend backend;
  ops::RoundWeights op{4, put(backend, {3, 1, {-7, 2.5F, 0.5F}}), put(backend, {3, 1, {-1, 0.75F, 0}}), {}};
  backend.run(op);
  EXPECT_EQ(get(backend, op.weights), (std::vector<float>{-8, 4, 0}));
  EXPECT_EQ(get(backend, op.errors), (std::vector<float>{0, -0.75F, 0.5F}));
  op.weights = put(backend, {1, 1, {0}});
  backend.run(op);
  EXPECT_EQ(get(backend, op.weights)[0], 0);
}

TEST_P(Training, UndoesARecurrence) {
  for (const Index width : {3, 133}) {
    compare(backend(), tolerance(), [&](Maker& make) {
      const PackedSpans spans(make.backend, {{1, 1}, {5, 0}, {0, 2}, {41, 41}});
      const ops::SsruScanBackward op{&spans.layout, make.narrow(spans.rows, 2 * width),
                                     make.narrow(spans.rows, width), make.narrow(spans.rows, 2 * width)};
      make.backend.run(op);
      return std::vector{op.gates_gradient.columns(0, width), op.gates_gradient.columns(width, width)};
    });
  }
}

TEST_P(Training, GuidesAnAlignment) {
  const std::vector<std::pair<int, int>> sizes{{1, 1}, {4, 0}, {0, 3}, {7, 9}, {300, 41}};
  for (const int head_size : {4, 37, 64}) {
    compare(backend(), tolerance(), [&](Maker& make) {
      const ops::AttentionRule rule{2, 2, head_size, 0.25F, false, 0, {}};
      const PackedSpans spans(make.backend, sizes);
      std::vector<int> starts{0};
      std::vector<int> links;
      for (const auto& [queries, keys] : sizes) {
        for (int query = 0; query < queries; ++query) {
          std::vector<int> own = random_ints(keys > 0 ? (query + 1) % 4 : 0, std::max(keys, 1), make.random);
          std::sort(own.begin(), own.end());
          links.insert(links.end(), own.begin(), own.end());
          starts.push_back(static_cast<int>(links.size()));
        }
      }
      const Index width = Index{2} * head_size;
      const ops::AlignBackward op{
          {&rule, &spans.layout, make.narrow(spans.rows, width), make.narrow(spans.slots, 2 * width), 1,
           make.wide(spans.rows, 41)},
          {make.backend.constant(starts), make.backend.constant(links), 8, make.wide(spans.rows)},
          make.narrow(spans.rows, width),
          make.narrow(spans.slots, 2 * width)};
      make.backend.run(op.forward);
      make.backend.run(op);
      return std::vector{op.loss.losses, op.query_gradient, op.kv_gradient};
    });
  }
}

TEST_P(Training, AttendsAndUndoesIt) {
  using Spans = std::vector<std::pair<int, int>>;  // Queries and keys.
  struct Case {
    int heads;
    int kv_heads;
    int head_size;
    Spans spans;
    bool causal = false;
    int window = 0;
    bool biased = false;
    float dropout = 0;
    float cap = 0;
    bool frozen = false;  // The bias, as under LoRA.
  };
  const Spans sentences{{1, 1}, {17, 17}, {5, 0}, {0, 9}, {32, 32}, {3, 3}, {101, 101}};
  const Spans pairs{{4, 9}, {33, 1}, {7, 0}, {0, 40}, {1, 70}, {20, 31}};
  const Spans mostly_short{{2, 3},  {129, 150}, {16, 16}, {64, 65}, {65, 64},
                           {70, 0}, {0, 70},    {1, 1},   {5, 4}};
  const Spans documents{{257, 257}, {64, 64}, {130, 130}, {9, 0}};
  const Spans long_pairs{{200, 65}, {70, 193}};
  const Case cases[] = {{2, 2, 64, sentences},
                        {2, 2, 64, sentences, true},
                        {2, 2, 64, pairs},
                        {2, 2, 64, mostly_short},
                        {3, 3, 24, mostly_short},
                        {2, 2, 40, sentences, true, 21},
                        {2, 2, 64, documents, true},
                        {2, 2, 64, long_pairs},
                        {2, 1, 64, documents, true, 75},
                        {2, 2, 32, documents, true},
                        {4, 2, 24, pairs},
                        {1, 1, 128, long_pairs},
                        {1, 1, 72, sentences, true, 9},
                        {3, 1, 37, sentences, true, 20, true},
                        {2, 2, 4, pairs, false, 0, true},
                        {2, 2, 64, documents, false, 0, true},
                        {2, 2, 64, sentences, true, 0, true},
                        {2, 2, 64, sentences, true, 0, true, 0, 0, true},
                        {2, 1, 128, documents, true},
                        {2, 1, 128, documents, true, 75, true},
                        {2, 2, 128, pairs},
                        {2, 1, 256, documents, true, 75, false, 0, 1.5F},
                        {1, 1, 160, pairs},
                        {2, 2, 64, long_pairs, false, 0, false, 0, 1.5F},
                        {4, 2, 24, pairs, false, 0, false, 0.25F},
                        {2, 2, 64, sentences, true, 0, false, 0.1F}};
  for (const Case& c : cases) {
    SCOPED_TRACE(fmt::format("case {}", &c - cases));
    // Probabilities and their gradients are rounded too.
    compare(backend(), 2 * tolerance(), [&](Maker& make) {
      ops::AttentionRule rule{
          c.heads,  c.kv_heads, c.head_size, 1 / std::sqrt(static_cast<float>(c.head_size)),
          c.causal, c.window,   {}};
      rule.cap = c.cap;
      if (c.biased) rule.bias = {make.wide(6, c.heads), make.ints(11, 6)};
      auto [layout, rows, slots] = PackedSpans(make.backend, c.spans);
      const Index width = Index{c.heads} * c.head_size;
      const Index kv_width = Index{2} * c.kv_heads * c.head_size;
      const ops::Attention forward{&rule,
                                   &layout,
                                   make.narrow(rows, 3 * width).columns(width, width),
                                   make.narrow(slots, kv_width),
                                   {},
                                   make.narrow(rows, width),
                                   make.wide(rows, c.heads),
                                   {c.dropout, make.ints(rows, INT32_MAX), 3}};
      const ops::AttentionBackward op{forward, make.narrow(rows, width), make.narrow(rows, width),
                                      make.narrow(slots, width + kv_width).columns(width, kv_width),
                                      c.biased && !c.frozen ? make.wide(6, c.heads) : Tensor()};
      make.backend.run(op.forward);
      make.backend.run(op);
      return std::vector{op.forward.output, op.query_gradient, op.kv_gradient.columns(0, kv_width / 2),
                         op.kv_gradient.columns(kv_width / 2, kv_width / 2), op.bias_gradient};
    });
  }
}

}  // namespace
}  // namespace tolka::testing
