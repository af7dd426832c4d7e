// On a GPU, int8 and FP8 lose what their formats say and no more. So these tests need far less tolerance than
// those that compare with unrounded weights.

#include "cuda/open.h"
#include "ops/float8.h"
#include "ops/layers.h"
#include "ops/linear.h"

namespace tolka::testing {
namespace {

using ops::Activation;

// The parameter is the activations' type.
class Quantized : public ::testing::TestWithParam<DType> {
 protected:
  void open(DType weights) {
    try {
      gpu = cuda::open_backend(0, {weights, GetParam()});
    } catch (const cuda::NoGpu& error) {
      GTEST_SKIP() << error.what();
    } catch (const cuda::NoFloat8& error) {
      GTEST_SKIP() << error.what();
    }
  }

  std::unique_ptr<ops::Backend> gpu;
  ops::ReferenceBackend reference;
  std::mt19937 random{3};
};
INSTANTIATE_TEST_SUITE_P(, Quantized, ::testing::Values(DType::kFloat16, DType::kBFloat16),
                         [](const auto& info) { return std::string("gpu_") + name_of(info.param); });

// In float32, unless it is gated.
std::vector<float> product(ops::Backend& backend, const Matrix& input, const Matrix& matrix,
                           bool gated = false) {
  ops::Weights weights;
  backend.load({{{matrix.stored()}, {}, &weights}});
  const Tensor zeros = gated ? Tensor() : backend.zeros(input.rows, matrix.rows, DType::kFloat32);
  const Tensor rows = put(backend, input, backend.traits().activation_type);
  const ops::Linear op{rows,
                       &weights,
                       {},
                       {gated ? Activation::kSwish : Activation::kNone, gated, zeros},
                       gated ? backend.zeros(input.rows, matrix.rows / 2, rows.dtype) : zeros};
  backend.run(op);
  return get(backend, op.output);
}

// Each row gets a size of its own, so that a scale in the wrong place shows.
Matrix uneven(Matrix matrix) {
  for (Index i = 0; i < matrix.rows * matrix.cols; ++i)
    matrix.values[i] /= static_cast<float>(1 << i / matrix.cols % 7 % 3);
  return matrix;
}

Matrix rounded(Matrix matrix) {
  for (Index row = 0; row < matrix.rows; ++row)
    ops::round_to_float8(&matrix.values[row * matrix.cols], matrix.cols);
  return matrix;
}

// Weights that are whole numbers up to 127 lose nothing in int8, and neither do their sums in float32.
TEST_P(Quantized, Int8ExpandsEveryWeightExactly) {
  open(DType::kInt8);
  if (!gpu) return;
  const auto integers = [&](Index rows, Index cols, int most) {
    Matrix matrix{rows, cols, {}};
    for (const int value : random_ints(rows * cols, 2 * most + 1, random))
      matrix.values.push_back(static_cast<float>(value - most));
    return matrix;
  };
  Matrix matrix = integers(1600, 2064, 127);
  for (Index row = 0; row < matrix.rows; ++row) matrix.values[row * matrix.cols + row] = 127;
  matrix = uneven(matrix);
  for (const Index rows : {5, 40, 100, 300}) {
    const Matrix input = integers(rows, matrix.cols, 3);
    EXPECT_TRUE(are_close(product(*gpu, input, matrix), product(reference, input, matrix), 0))
        << rows << " rows";
  }
}

TEST_P(Quantized, Float8RoundsOnlyTheWeightsForFewRows) {
  open(DType::kFloat8);
  if (!gpu) return;
  for (const auto& [rows, inputs, outputs] :
       {std::array<Index, 3>{1, 2064, 1601}, {29, 4112, 777}, {3, 136, 70}}) {
    Matrix matrix = uneven(random_matrix(outputs, inputs, 0.03F, random));
    for (size_t i = 0; i < matrix.values.size(); i += 5) matrix.values[i] /= 8192;  // Subnormal ones.
    const Matrix input = random_matrix(rows, inputs, 1, random);
    EXPECT_TRUE(are_close(product(*gpu, input, matrix), product(reference, input, rounded(matrix)), 1e-5))
        << rows << " rows";
  }
}

TEST_P(Quantized, Float8RoundsBothFactorsForManyRows) {
  open(DType::kFloat8);
  if (!gpu) return;
  for (const auto& [rows, inputs, outputs] : {std::array<Index, 3>{129, 4112, 272},
                                              {509, 272, 8208},
                                              {381, 144, 16016},
                                              {2100, 48, 2064},
                                              {131, 1040, 154}}) {
    const Matrix matrix = uneven(random_matrix(outputs, inputs, 0.03F, random));
    const Matrix input = uneven(random_matrix(rows, inputs, 1, random));
    // Hopper's tensor cores sum FP8 products in about 14 bits. A gated output has up to three roundings too.
    for (const auto& [gated, tolerance] : {std::pair{false, 0x1p-8}, {true, 0x1p-6}}) {
      EXPECT_TRUE(are_close(product(*gpu, input, matrix, gated),
                            product(reference, rounded(input), rounded(matrix), gated), tolerance))
          << rows << " rows, gated " << gated;
    }
  }
}

// Hopper rounds these inputs and other GPUs do not, so they are whole numbers that FP8 holds.
TEST_P(Quantized, Float8TakesAFewRowsOfAWideLayer) {
  open(DType::kFloat8);
  if (!gpu) return;
  const Matrix matrix = uneven(random_matrix(4144, 4112, 0.03F, random));
  Matrix input{19, matrix.cols, {}};
  for (const int value : random_ints(input.rows * input.cols, 15, random))
    input.values.push_back(static_cast<float>(value - 7));
  for (const auto& [gated, tolerance] : {std::pair{false, 0x1p-8}, {true, 0x1p-6}}) {
    EXPECT_TRUE(are_close(product(*gpu, input, matrix, gated),
                          product(reference, input, rounded(matrix), gated), tolerance))
        << "gated " << gated;
  }
}

TEST(Float8Reference, ScalesARowByItsLargestMagnitude) {
  std::vector<float> row{-896, 100, 35, 0.001F, 0};
  ops::round_to_float8(row.data(), 5);
  EXPECT_EQ(row, (std::vector<float>{-896, 96, 36, 0, 0}));
}

}  // namespace
}  // namespace tolka::testing
