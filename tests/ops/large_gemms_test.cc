// The GEMMs that are large enough for kernels of their own on a GPU.

#include "core/error.h"
#include "cuda/runtime/card.h"
#include "ops/gemm.h"
#include "ops/layers.h"
#include "ops/linear.h"
#include "ops/training/activate.h"

namespace tolka::testing {
namespace {

using ops::Activation;

TOLKA_ON_EVERY_TRAINING_BACKEND(LargeGemms);

// The plain loops take only some rows, from every part of a tile.
constexpr Index kSampleStep = 61;

std::vector<float> sampled_rows(const std::vector<float>& values, Index cols) {
  std::vector<float> sample;
  for (auto end = static_cast<Index>(values.size()); end > 0; end -= kSampleStep * cols)
    sample.insert(sample.end(), values.begin() + end - cols, values.begin() + end);
  return sample;
}

Matrix sampled(const Matrix& whole) {
  const std::vector<float> values = sampled_rows(whole.values, whole.cols);
  return {static_cast<Index>(values.size()) / whole.cols, whole.cols, values};
}

TEST_P(LargeGemms, FuseActivationsAndBiases) {
  if (!backend().traits().asynchronous) GTEST_SKIP() << "only a GPU fuses them";
  constexpr Index kRows = 8300;
  constexpr Index kDepth = 520;
  constexpr Index kCols = 1000;
  const DType type = backend().traits().activation_type;
  // The description names a tier only if it is below the card's own.
  const bool is_hopper = cuda::Card::describe(cuda::driver(), 0).capability == 90 &&
                         backend().traits().description.find(" tier") == std::string::npos;
  if (!is_hopper || type == DType::kFloat32) GTEST_SKIP() << "only Hopper fuses them, in 16 bits";
  std::mt19937 random(1);
  const Matrix left = random_matrix(kRows, kDepth, 1, random);
  const Matrix pre_activation = random_matrix(kRows, kCols, 1, random);
  const Matrix bias = random_matrix(kCols, 1, 1, random);
  std::vector<float> left_sums(kDepth, 1);
  const Matrix earlier_sums{kDepth, 1, left_sums};
  for (Index i = 0; i < kRows * kDepth; ++i) left_sums[i % kDepth] += left.values[i];
  const auto sample = [&](const Matrix& whole) { return put(reference, sampled(whole)); };
  const auto expect_close = [&](const Tensor& actual, const Tensor& expected) {
    EXPECT_TRUE(
        are_close(sampled_rows(get(backend(), actual), kCols), get(reference, expected), tolerance()));
  };

  for (const bool is_backward : {false, true}) {
    const Matrix right =
        random_matrix(is_backward ? kDepth : kCols, is_backward ? kCols : kDepth, 0.0625F, random);
    for (const Activation activation : {Activation::kNone, Activation::kRelu, Activation::kGeluTanh}) {
      SCOPED_TRACE(fmt::format("backward {}, activation {}", is_backward, static_cast<int>(activation)));
      ops::FusedGemm op;
      op.gemm.left = {put(backend(), left, type)};
      op.gemm.right = {put(backend(), right, type), is_backward};
      op.gemm.output = backend().zeros(kRows, kCols, type);
      op.activation = activation;
      ops::Gemm plain{
          {sample(left)}, {put(reference, right), is_backward}, sample(pre_activation), {}, {}, {}};
      if (is_backward) {
        op.left_sums = put(backend(), earlier_sums);
        if (activation != Activation::kNone) op.pre_activation = put(backend(), pre_activation, type);
      } else {
        op.gemm.bias = put(backend(), bias);
        plain.bias = put(reference, bias);
        op.gemm.relu = plain.relu = activation == Activation::kRelu;
        if (activation == Activation::kGeluTanh) op.activated = backend().zeros(kRows, kCols, type);
      }
      ASSERT_TRUE(backend().try_run(op));

      reference.run(plain);
      if (op.pre_activation)
        reference.run(
            ops::ActivateBackward{sample(pre_activation), activation, false, plain.output, plain.output, {}});
      expect_close(op.gemm.output, plain.output);
      if (op.activated) {
        reference.run(ops::Activate{plain.output, activation, false, plain.output});
        expect_close(op.activated, plain.output);
      }
      if (is_backward) {
        EXPECT_TRUE(are_close(get(backend(), op.left_sums), left_sums, tolerance(DType::kFloat32)));
      }
    }
  }
}

TEST_P(LargeGemms, AddsALargeGemmToWhatIsThere) {
  if (!backend().traits().asynchronous) GTEST_SKIP() << "only a GPU has a kernel for large ones";
  const DType type = backend().traits().activation_type;
  std::mt19937 random(1);
  const Matrix left = random_matrix(8300, 520, 1, random);
  const Matrix right = random_matrix(520, 1000, 0.0625F, random);
  const Matrix earlier = random_matrix(8300, 1000, 1, random);
  const Tensor output = put(backend(), earlier);
  backend().run(
      ops::Gemm{{put(backend(), left, type)}, {put(backend(), right, type), true}, output, output, {}, {}});
  const Tensor plain = put(reference, sampled(earlier));
  reference.run(
      ops::Gemm{{put(reference, sampled(left))}, {put(reference, right), true}, plain, plain, {}, {}});
  EXPECT_TRUE(are_close(sampled_rows(get(backend(), output), output.cols), get(reference, plain),
                        tolerance(DType::kFloat32)));
}

// Each block has two tiles or three, so that activations are applied both beside a later tile and at the end.
TEST_P(LargeGemms, ALargeLayerActivatesOrAddsItsResidual) {
  if (!backend().traits().asynchronous) GTEST_SKIP() << "only a GPU has a kernel for large ones";
  constexpr Index kCols = 1000;
  std::mt19937 random(1);
  const Matrix input = random_matrix(12100, 520, 2, random);
  const Matrix residual = random_matrix(input.rows, kCols, 1, random);
  const RandomWeights weights(kCols, input.cols, true, random);
  for (const Activation activation : {Activation::kNone, Activation::kGelu, Activation::kSwish}) {
    const auto run = [&](ops::Backend& backend, const Matrix& rows, const Matrix& stream) {
      ops::Epilogue epilogue{activation, false, {}};
      if (activation == Activation::kNone) epilogue.residual = put(backend, stream);
      return get(backend,
                 ops::linear(backend, put(backend, rows), weights.load(backend), {}, std::move(epilogue)));
    };
    EXPECT_TRUE(are_close(sampled_rows(run(backend(), input, residual), kCols),
                          run(reference, sampled(input), sampled(residual)), tolerance()))
        << "activation " << static_cast<int>(activation);
  }
}

TEST_P(LargeGemms, AddsManyMatricesGradients) {
  if (!backend().traits().asynchronous) GTEST_SKIP() << "only a GPU puts them off";
  // Enough to fill a large GPU twice, with some left over. The third is added twice.
  const std::vector<std::array<Index, 3>> sizes{{1544, 520, 1101}, {8, 8, 1101},      {520, 2056, 1101},
                                                {264, 72, 1030},   {5000, 776, 1101}, {2824, 1000, 1101}};
  std::mt19937 random(1);
  const DType type = backend().traits().activation_type;
  std::vector<std::pair<Tensor, std::vector<float>>> results;
  for (const auto& [rows, cols, depth] : sizes) {
    const Matrix left = random_matrix(depth, rows, 1, random);
    const Matrix right = random_matrix(depth, cols, 0.0625F, random);
    const Matrix earlier = random_matrix(rows, cols, 1, random);
    const Tensor output = put(backend(), earlier);
    const Tensor plain_left = put(reference, left);
    const Tensor plain_right = put(reference, right);
    const Tensor plain = put(reference, earlier);
    for (int times = results.size() == 2 ? 2 : 1; times > 0; --times) {
      backend().add_gradient(
          {{put(backend(), left, type), true}, {put(backend(), right, type), true}, output, output, {}, {}});
      for (Index row = rows - 1; row >= 0; row -= kSampleStep) {
        const Tensor part = plain.slice(row, 1);
        reference.run(ops::Gemm{{plain_left.columns(row, 1), true}, {plain_right, true}, part, part, {}, {}});
      }
    }
    results.emplace_back(output, sampled_rows(get(reference, plain), cols));
  }
  backend().finish_gradients();
  for (const auto& [output, expected] : results) {
    EXPECT_TRUE(
        are_close(sampled_rows(get(backend(), output), output.cols), expected, tolerance(DType::kFloat32)))
        << output.rows << " x " << output.cols;
  }
}

}  // namespace
}  // namespace tolka::testing
