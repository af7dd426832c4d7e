// Runs a test on every back end, precision and instruction set, and moves values to and from them.
#pragma once

#include <gtest/gtest.h>

#include <random>

#include "ops/reference_backend.h"

namespace tolka::testing {

struct BackendCase {
  const char* name;
  DType type;
  const char* instruction_set;  // Null for a GPU.
  bool own_kernels_only;
};

void PrintTo(const BackendCase& value, std::ostream* stream);
const std::vector<BackendCase>& backend_cases();
// All but the quantized ones.
std::vector<BackendCase> training_cases();
std::vector<BackendCase> cpu_cases();
std::vector<BackendCase> gpu_cases();

// Null, with the reason, if this machine cannot run the case.
std::shared_ptr<ops::Backend> open_case(const BackendCase& value, std::string& reason);

class OnEveryBackend : public ::testing::TestWithParam<BackendCase> {
 protected:
  void SetUp() override;

  ops::Backend& backend() const { return *backend_; }
  // The greatest error that one op may make, as a share of its largest result.
  static double tolerance(DType type);
  static double tolerance() { return tolerance(GetParam().type); }
  // On a GPU, kernels differ by the rows of a step, and their rounding may tip a near tie. This is the least
  // share of a random model's searches that must end alike all the same.
  static double least_share_alike();

  ops::ReferenceBackend reference;

 private:
  std::shared_ptr<ops::Backend> backend_;
};

// NOLINTBEGIN(bugprone-macro-parentheses)
#define TOLKA_ON_BACKENDS(Suite, cases)           \
  using Suite = ::tolka::testing::OnEveryBackend; \
  INSTANTIATE_TEST_SUITE_P(, Suite, ::testing::ValuesIn(cases), ::testing::PrintToStringParamName())
// NOLINTEND(bugprone-macro-parentheses)
#define TOLKA_ON_EVERY_BACKEND(Suite) TOLKA_ON_BACKENDS(Suite, ::tolka::testing::backend_cases())
#define TOLKA_ON_EVERY_TRAINING_BACKEND(Suite) TOLKA_ON_BACKENDS(Suite, ::tolka::testing::training_cases())

struct Matrix {
  Index rows = 0;
  Index cols = 0;
  std::vector<float> values;

  StoredTensor stored() const;
  StoredTensor stored_as_vector() const;
};

// Bell-shaped values with seven significant bits, which every floating-point type holds exactly.
Matrix random_matrix(Index rows, Index cols, float deviation, std::mt19937& random);
std::vector<int> random_ints(Index count, int bound, std::mt19937& random);

Tensor put(ops::Backend& backend, const Matrix& matrix, DType type = DType::kFloat32);
std::vector<float> get(ops::Backend& backend, const Tensor& tensor);
// The records in a tensor whose rows touch.
template <typename Record>
std::vector<Record> get_records(ops::Backend& backend, const Tensor& tensor) {
  std::vector<Record> records(tensor.rows * tensor.cols * 4 / sizeof(Record));
  backend.download(records.data(), tensor.data, tensor.rows * tensor.cols * 4);
  return records;
}

// For EXPECT_TRUE. `tolerance` is a share of the largest expected magnitude.
::testing::AssertionResult are_close(const std::vector<float>& actual, const std::vector<float>& expected,
                                     double tolerance);

}  // namespace tolka::testing
