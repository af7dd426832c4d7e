#include "ops/linear.h"

#include "ops/layers.h"
#include "support/scratch.h"

namespace tolka::testing {
namespace {

using ops::Activation;
using ops::NormKind;

TOLKA_ON_EVERY_BACKEND(Linear);
TOLKA_ON_BACKENDS(SkinnyGemm, gpu_cases());
TOLKA_ON_BACKENDS(ManyRows, gpu_cases());

struct Shape {
  Index rows;
  Index inputs;
  Index outputs;
};

struct Options {
  std::optional<NormKind> norm;
  Activation activation = Activation::kNone;
  bool gated = false;
  bool residual = false;
  bool bias = true;
};

struct Outputs {
  std::vector<float> result;
  std::vector<float> normalized;
};

Outputs run(ops::Backend& backend, const Shape& shape, const Options& options) {
  std::mt19937 random(shape.rows + shape.inputs);
  const ops::Weights weights =
      RandomWeights(options.gated ? 2 * shape.outputs : shape.outputs, shape.inputs, options.bias, random)
          .load(backend);
  const ops::Norm norm =
      RandomNorm(options.norm.value_or(NormKind::kRms), shape.inputs, random).load(backend);
  const Tensor input = put(backend, random_matrix(shape.rows, shape.inputs, 1, random),
                           options.residual ? backend.traits().activation_type : DType::kFloat32);
  ops::Prologue prologue;
  if (options.norm) prologue = {&norm, backend.zeros(shape.rows, shape.inputs, DType::kFloat32)};
  ops::Epilogue epilogue{options.activation, options.gated, {}};
  if (options.residual) epilogue.residual = put(backend, random_matrix(shape.rows, shape.outputs, 1, random));
  const Tensor result = ops::linear(backend, input, weights, prologue, std::move(epilogue));
  return {get(backend, result), options.norm ? get(backend, prologue.normalized) : std::vector<float>()};
}

TEST_P(Linear, MatchesTheReferenceAtAwkwardSizes) {
  const Shape shapes[] = {{1, 5, 33},      {1, 512, 2100}, {2, 64, 64},    {3, 33, 65},    {4, 2048, 24},
                          {5, 96, 130},    {7, 31, 17},    {8, 264, 4200}, {13, 160, 127}, {37, 72, 48},
                          {151, 40, 200},  {16, 1096, 35}, {2, 264, 6200}, {97, 72, 130},  {450, 40, 65},
                          {17, 264, 1610}, {32, 1096, 35}, {64, 72, 8}};
  for (const Shape& shape : shapes) {
    for (const Options& options : {Options{NormKind::kLayer}, Options{{}, Activation::kNone, false, true}}) {
      SCOPED_TRACE(fmt::format("{} x {} x {}, residual {}", shape.rows, shape.inputs, shape.outputs,
                               options.residual));
      EXPECT_TRUE(are_close(run(backend(), shape, options).result, run(reference, shape, options).result,
                            tolerance()));
    }
  }
}

TEST_P(Linear, FusesEveryPrologueAndEpilogue) {
  const Options all[] = {{NormKind::kLayer, Activation::kRelu},
                         {NormKind::kRms, Activation::kRelu, false, false, false},
                         {NormKind::kRms, Activation::kGelu},
                         {NormKind::kLayer, Activation::kSwish},
                         {NormKind::kRms, Activation::kGeluTanh, true, false, false},
                         {{}, Activation::kRelu, true},
                         {{}, Activation::kNone, false, true, false}};
  for (const Options& options : all) {
    for (const Shape& shape :
         {Shape{3, 88, 75}, Shape{11, 88, 1610}, Shape{19, 88, 72}, Shape{21, 1600, 40}, Shape{67, 88, 72}}) {
      SCOPED_TRACE(fmt::format("options {}, {} rows", &options - all, shape.rows));
      const Outputs actual = run(backend(), shape, options);
      const Outputs expected = run(reference, shape, options);
      EXPECT_TRUE(are_close(actual.result, expected.result, tolerance()));
      // A post-norm model's stream goes on from these, so they are float32 at any precision.
      if (options.norm) {
        EXPECT_TRUE(are_close(actual.normalized, expected.normalized, 1e-6));
      }
    }
  }
}

using Cases = std::vector<std::pair<Shape, Options>>;

void expect_right_and_repeatable(ops::Backend& backend, const Cases& cases, double tolerance) {
  ops::ReferenceBackend reference;
  for (const auto& [shape, options] : cases) {
    SCOPED_TRACE(fmt::format("{} x {} x {}", shape.rows, shape.inputs, shape.outputs));
    const Outputs actual = run(backend, shape, options);
    const Outputs expected = run(reference, shape, options);
    EXPECT_TRUE(are_close(actual.result, expected.result, tolerance));
    if (options.norm) {
      EXPECT_TRUE(are_close(actual.normalized, expected.normalized, 1e-6));
    }
    EXPECT_EQ(run(backend, shape, options).result, actual.result) << "whichever block ends last";
  }
}

// Matrices of over 3M weights. Few outputs make blocks share a tile, and many give each block several.
TEST_P(SkinnyGemm, MatchesTheReferenceAtAwkwardSizes) {
  const Options normed{NormKind::kLayer, Activation::kGelu};
  const Options gated{NormKind::kRms, Activation::kSwish, true, false, false};
  const Options gated_with_bias{{}, Activation::kRelu, true};
  const Options added{{}, Activation::kNone, false, true};
  const Cases cases{{{1, 4096, 777}, normed},  {{1, 1040, 4099}, gated},   {{1, 12304, 263}, added},
                    {{1, 80, 40001}, normed},  {{2, 8208, 391}, normed},   {{3, 2576, 611}, gated},
                    {{4, 1552, 4200}, added},  {{4, 1544, 2100}, normed},  {{7, 2064, 803}, gated},
                    {{8, 50000, 65}, added},   {{13, 1168, 2731}, normed}, {{16, 272, 7001}, gated_with_bias},
                    {{17, 3088, 1030}, added}, {{32, 208, 16001}, normed}, {{33, 1296, 1225}, gated},
                    {{64, 2320, 1363}, added}, {{65, 1040, 3041}, added},  {{50, 144, 33000}, normed},
                    {{131, 528, 3000}, gated}};
  expect_right_and_repeatable(backend(), cases, tolerance());
}

// For tiles of each size, with and without split-K, several for each block, and outputs that fill no pack.
TEST_P(ManyRows, MatchTheReferenceAtAwkwardSizes) {
  const Options normed{NormKind::kLayer, Activation::kGelu};
  const Options gated{NormKind::kRms, Activation::kSwish, true, false, false};
  const Options gated_with_bias{NormKind::kLayer, Activation::kGeluTanh, true};
  const Options added{{}, Activation::kNone, false, true};
  const Cases cases{
      {{65, 4112, 136}, added},   {{70, 3088, 77}, gated_with_bias},  {{127, 2064, 264}, normed},
      {{700, 144, 8200}, normed}, {{381, 80, 8008}, gated_with_bias}, {{509, 272, 4104}, gated},
      {{571, 48, 5000}, added},   {{2307, 16, 4200}, added},          {{2100, 32, 1032}, gated},
      {{90, 208, 16392}, normed}, {{97, 912, 1001}, added},           {{66, 656, 200}, gated}};
  expect_right_and_repeatable(backend(), cases, tolerance());
}

TEST_P(Linear, LeavesAResidualAloneThatSomeoneElseHolds) {
  std::mt19937 random(1);
  const ops::Weights weights = RandomWeights(24, 16, true, random).load(backend());
  const Matrix values = random_matrix(12, 24, 1, random);
  const Tensor residual = put(backend(), values);
  ops::linear(backend(), put(backend(), random_matrix(12, 16, 1, random)), weights, {},
              {Activation::kNone, false, residual});
  EXPECT_EQ(get(backend(), residual), values.values);
}

TEST_P(Linear, StacksMatricesAndReadsTransposedOnes) {
  std::mt19937 random(2);
  const Matrix first = random_matrix(21, 40, 0.125F, random);
  const Matrix second = random_matrix(40, 50, 0.125F, random);
  const Matrix input = random_matrix(9, 40, 1, random);
  StoredTensor transposed = second.stored();
  transposed.shape = {50, 40};
  transposed.strides = {1, 50};
  const auto gemm = [&](ops::Backend& backend) {
    ops::Weights weights;
    backend.load({{{first.stored(), transposed}, {}, &weights}});
    return get(backend, ops::linear(backend, put(backend, input), weights));
  };
  EXPECT_TRUE(are_close(gemm(backend()), gemm(reference), tolerance()));
}

TEST(LinearReference, ComputesAKnownGemm) {
  ops::ReferenceBackend backend;
  const Matrix matrix{2, 2, {1, 2, -3, -4}};
  const Matrix bias{1, 2, {10, 20}};
  ops::Weights weights;
  backend.load({{{matrix.stored()}, {bias.stored_as_vector()}, &weights}});
  EXPECT_EQ(get(backend, ops::linear(backend, put(backend, {1, 2, {5, 6}}), weights)),
            (std::vector<float>{27, -19}));
  EXPECT_TRUE(fails_with("3 columns", [&] {
    ops::linear(backend, put(backend, {1, 3, {1, 2, 3}}), weights);
  }));
}

}  // namespace
}  // namespace tolka::testing
