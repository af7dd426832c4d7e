// The ops that only stream rows.

#include <cmath>

#include "core/error.h"
#include "ops/copy_rows.h"
#include "ops/embed.h"
#include "ops/estimator.h"
#include "ops/layers.h"
#include "ops/pool.h"
#include "ops/rope.h"
#include "ops/spans.h"

namespace tolka::testing {
namespace {

TOLKA_ON_EVERY_BACKEND(Rows);

TEST_P(Rows, NormalizeMatchesTheReference) {
  for (const Index width : {3, 64, 100, 513}) {
    for (const ops::NormKind kind : {ops::NormKind::kLayer, ops::NormKind::kRms}) {
      const auto run = [&](ops::Backend& backend) {
        std::mt19937 random(width);
        Matrix input = random_matrix(7, width, 1, random);
        for (float& value : input.values) value += 8;  // A mean that dwarfs the spread.
        const ops::Norm norm = RandomNorm(kind, width, random).load(backend);
        return get(backend, ops::normalize(backend, put(backend, input), norm));
      };
      const double allowed = tolerance(backend().traits().activation_type);  // No weight is rounded to int8.
      EXPECT_TRUE(are_close(run(backend()), run(reference), allowed)) << "width " << width;
    }
  }
}

TEST_P(Rows, AddNormalizedMatchesTheReference) {
  const DType type = backend().traits().activation_type;
  for (const Index width : {3, 100, 1152}) {
    const auto run = [&](ops::Backend& backend) {
      std::mt19937 random(width);
      const Tensor branch =
          put(backend, random_matrix(7, width, 4, random), backend.traits().activation_type);
      const Tensor stream = put(backend, random_matrix(7, width, 1, random));
      const ops::Norm norm = RandomNorm(ops::NormKind::kRms, width, random).load(backend);
      backend.run(ops::AddNormalized{branch, &norm, stream});
      return get(backend, stream);
    };
    EXPECT_TRUE(are_close(run(backend()), run(reference), tolerance(type))) << "width " << width;
  }
}

TEST_P(Rows, RopeMatchesTheReferenceInEachVariant) {
  for (const auto& [size, pairs, norms_last] :
       {std::array{256, 128, 0}, {128, 48, 0}, {10, 2, 1}, {64, 32, 1}}) {
    const auto run = [&, size = size, pairs = pairs, norms_last = norms_last](ops::Backend& backend) {
      std::mt19937 random(size);
      const auto vector = [&](Index count) { return put(backend, random_matrix(count, 1, 1, random)); };
      const ops::RopeParameters rope{3,
                                     2,
                                     size,
                                     vector(size),
                                     vector(size),
                                     1e-6F,
                                     vector(pairs),
                                     vector(pairs),
                                     1.25F,
                                     norms_last != 0};
      const Tensor values =
          put(backend, random_matrix(4, Index{7} * size, 1, random), backend.traits().activation_type);
      ops::apply_rope(backend, rope, values,
                      backend.constant(std::vector{0, 900, ops::kLongPosition + 900, ops::kLongPosition}));
      return get(backend, values);
    };
    EXPECT_TRUE(are_close(run(backend()), run(reference), tolerance(backend().traits().activation_type)))
        << size;
  }
}

TEST_P(Rows, EmbedMatchesTheReference) {
  for (const Index width : {7, 64, 600}) {
    const auto run = [&](ops::Backend& backend) {
      std::mt19937 random(width);
      const ops::Weights table = RandomWeights(71, width, true, random).load(backend);
      const Tensor positions = width == 64 ? Tensor() : put(backend, random_matrix(9, width, 0.25F, random));
      const Tensor tokens = backend.constant(std::vector<int>{70, 0, 16, 63, 64});
      return get(backend, ops::embed(backend, {&table, 8, positions}, tokens,
                                     backend.constant(std::vector<int>{0, 8, 3, 3, 1})));
    };
    EXPECT_TRUE(are_close(run(backend()), run(reference), tolerance())) << "width " << width;
  }
}

const std::vector<ops::Pooling> kPoolings{ops::Pooling::kFirst,       ops::Pooling::kLast,
                                          ops::Pooling::kMean,        ops::Pooling::kMax,
                                          ops::Pooling::kSumOverRoot, ops::Pooling::kWeightedMean};

TEST_P(Rows, PoolMatchesTheReference) {
  for (const Index width : {3, 128, 300}) {
    const auto run = [&](ops::Backend& backend) {
      std::mt19937 random(width);
      const PackedSpans spans(backend, {{1, 1}, {17, 17}, {2, 2}, {513, 513}});
      const Tensor states = put(backend, random_matrix(spans.rows, width, 1, random));
      return get(backend, ops::pool(backend, kPoolings, spans.layout.spans, states));
    };
    EXPECT_TRUE(are_close(run(backend()), run(reference), tolerance(DType::kFloat32))) << "width " << width;
  }
}

TEST_P(Rows, PoolGivesKnownValuesAndHidesNoNan) {
  const PackedSpans spans(backend(), {{4, 4}});
  const auto pooled = [&](const std::vector<float>& column) {
    return get(backend(),
               ops::pool(backend(), kPoolings, spans.layout.spans, put(backend(), {4, 1, column})));
  };
  EXPECT_TRUE(are_close(pooled({-4, -1, -2, -3}), {-4, -3, -2.5F, -1, -5, -2.4F}, 1e-6));
  const std::vector<float> damaged = pooled({1, NAN, 3, 2});
  for (size_t i = 2; i < damaged.size(); ++i) EXPECT_TRUE(std::isnan(damaged[i])) << i;
}

TEST_P(Rows, AddPooledMatchesTheReference) {
  for (const Index width : {3, 768, 1100}) {
    const auto run = [&](ops::Backend& backend) {
      std::mt19937 random(width);
      const PackedSpans spans(backend, {{1, 1}, {17, 17}, {2, 2}, {513, 513}});
      const Tensor states = put(backend, random_matrix(spans.rows, width, 3, random));
      const Tensor vectors = put(backend, random_matrix(spans.layout.spans.rows, width, 1, random));
      for (const ops::Pooling pooling : {ops::Pooling::kFirst, ops::Pooling::kMean}) {
        backend.run(ops::AddPooled{pooling, 0.25F, false, spans.layout.spans, states, vectors});
        backend.run(ops::AddPooled{pooling, -2, true, spans.layout.spans, states, vectors});
      }
      return get(backend, vectors);
    };
    EXPECT_TRUE(are_close(run(backend()), run(reference), tolerance(DType::kFloat32))) << "width " << width;
  }
}

TEST_P(Rows, JoinVectorsGivesCometsFeatures) {
  const Tensor vectors = put(backend(), {3, 1, {2, -3, 0.5F}});
  const auto joined = [&](Index parts) {
    const Tensor output = backend().temporary(2, parts, backend().traits().activation_type);
    backend().run(ops::JoinVectors{vectors, backend().staged<ops::Triple>({{0, 1, 2}, {1, 1, 0}}), output});
    return get(backend(), output);
  };
  EXPECT_EQ(joined(1), (std::vector<float>{2, -3}));
  EXPECT_EQ(joined(4), (std::vector<float>{2, -3, -6, 5, -3, -3, 9, 0}));
  EXPECT_EQ(joined(6), (std::vector<float>{2, 0.5F, 1, 1.5F, -6, 5, -3, 2, -6, 5, 9, 0}));
}

TEST_P(Rows, CopyRowsScattersAndConverts) {
  for (const Index width : {1, 6, 72}) {
    const auto run = [&](ops::Backend& backend) {
      std::mt19937 random(width);
      const Tensor source = put(backend, random_matrix(4, width + 1, 1, random)).columns(1, width);
      const Tensor target = put(backend, random_matrix(6, width, 1, random), backend.traits().kv_cache_type);
      ops::copy_rows(backend, source, target, backend.constant(std::vector<int>{5, ops::kNone, 0, 2}));
      return get(backend, target);
    };
    EXPECT_EQ(run(backend()), run(reference)) << "width " << width;
  }
}

TEST_P(Rows, CopyRowsKeepsTheBitsOfIntegers) {
  const std::vector<int> values{-1, 0x7fc00001, 1};
  const Tensor target = backend().zeros(3, 1, DType::kInt32);
  ops::copy_rows(backend(), backend().constant(values), target);
  EXPECT_EQ(get_records<int>(backend(), target), values);
}

TEST_P(Rows, CopyRowsLetsAnOverflowOfFloat16Show) {
  const Tensor target = backend().zeros(1, 2, DType::kFloat16);
  ops::copy_rows(backend(), put(backend(), {1, 2, {1e6F, -1e6F}}), target);
  EXPECT_EQ(get(backend(), target), (std::vector<float>{INFINITY, -INFINITY}));
}

}  // namespace
}  // namespace tolka::testing
