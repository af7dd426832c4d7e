#include "support/backends.h"

#include <cmath>
#include <map>

#include "cpu/open.h"
#include "cpu/processor.h"
#include "cuda/backend.h"
#include "cuda/open.h"
#include "support/scratch.h"

namespace tolka::testing {
namespace {

std::shared_ptr<ops::Backend> open_cpu(const BackendCase& value, std::string& reason) {
  static const std::map<std::string, std::string> kNames{
      {"portable", "portable"},   {"sse2", "SSE2"}, {"ssse3", "SSSE3"}, {"avx2", "AVX2"},
      {"avx512", "AVX-512 VNNI"}, {"amx", "AMX"},   {"neon", "NEON"},   {"dotprod", "NEON dot product"}};
  const ScopedVariable limit("TOLKA_CPU_ISA", value.instruction_set);
  if (cpu::describe_processor().kernels == kNames.at(value.instruction_set))
    return cpu::open_backend(value.type, 3);
  reason = fmt::format("this processor lacks {}", value.instruction_set);
  return nullptr;
}

// A GPU is slow to open, so each case's back end serves all tests. It is closed before the driver unloads.
struct OpenGpus : ::testing::Environment {
  void TearDown() override { backends.clear(); }

  std::map<std::string, std::shared_ptr<ops::Backend>> backends;
};
auto* const open_gpus = static_cast<OpenGpus*>(::testing::AddGlobalTestEnvironment(new OpenGpus));

std::shared_ptr<ops::Backend> open_gpu(const BackendCase& value, std::string& reason) {
  try {
    std::shared_ptr<ops::Backend>& backend = open_gpus->backends[value.name];
    if (!backend) {
      cuda::Settings settings = cuda::Settings::from_environment();
      if (value.own_kernels_only) settings.uses_blas = false;
      backend = std::make_shared<cuda::CudaBackend>(0, value.type, settings);
    }
    return backend;
  } catch (const cuda::NoFloat8& error) {
    reason = error.what();
    return nullptr;
  } catch (const cuda::NoGpu& error) {
    reason = error.what();
    return nullptr;
  }
}

}  // namespace

void PrintTo(const BackendCase& value, std::ostream* stream) {
  *stream << value.name;
}

const std::vector<BackendCase>& backend_cases() {
  // clang-format off
  static const std::vector<BackendCase> kCases{
      {"portable_int8", DType::kInt8, "portable", false},
#if defined(__aarch64__)
      {"neon_float32", DType::kFloat32, "neon", false},
      {"neon_int8", DType::kInt8, "neon", false},
      {"dotprod_int8", DType::kInt8, "dotprod", false},
#else
      {"portable_float32", DType::kFloat32, "portable", false},
#endif
#if defined(__x86_64__)
      {"sse2_int8", DType::kInt8, "sse2", false},
      {"ssse3_float32", DType::kFloat32, "ssse3", false},
      {"ssse3_int8", DType::kInt8, "ssse3", false},
      {"avx2_float32", DType::kFloat32, "avx2", false},
      {"avx2_int8", DType::kInt8, "avx2", false},
      {"avx512_float32", DType::kFloat32, "avx512", false},
      {"avx512_int8", DType::kInt8, "avx512", false},
      {"amx_int8", DType::kInt8, "amx", false},
#endif
      {"gpu_float32", DType::kFloat32, nullptr, false},
      {"gpu_float16", DType::kFloat16, nullptr, false},
      {"gpu_bfloat16", DType::kBFloat16, nullptr, false},
      {"gpu_int8", DType::kInt8, nullptr, false},
      {"gpu_fp8", DType::kFloat8, nullptr, false},
      {"gpu_own_float16", DType::kFloat16, nullptr, true}};
  // clang-format on
  return kCases;
}

std::vector<BackendCase> training_cases() {
  std::vector<BackendCase> cases;
  for (const BackendCase& value : backend_cases()) {
    if (!ops::weight_format(value.type).is_quantized()) cases.push_back(value);
  }
  return cases;
}

std::vector<BackendCase> cpu_cases() {
  std::vector<BackendCase> cases;
  for (const BackendCase& value : backend_cases()) {
    if (value.instruction_set != nullptr) cases.push_back(value);
  }
  return cases;
}

std::vector<BackendCase> gpu_cases() {
  std::vector<BackendCase> cases;
  for (const BackendCase& value : backend_cases()) {
    if (value.instruction_set == nullptr) cases.push_back(value);
  }
  return cases;
}

std::shared_ptr<ops::Backend> open_case(const BackendCase& value, std::string& reason) {
  return value.instruction_set != nullptr ? open_cpu(value, reason) : open_gpu(value, reason);
}

void OnEveryBackend::SetUp() {
  std::string reason;
  backend_ = open_case(GetParam(), reason);
  if (!backend_) GTEST_SKIP() << reason;
}

double OnEveryBackend::tolerance(DType type) {
  switch (type) {
    // Up to three roundings (a normalised input, a product, a gated result) of half a unit in the last place,
    // the last two of them multiplied by an activation's slope or a gate.
    case DType::kFloat16: return 4 * std::ldexp(1, -11);
    case DType::kBFloat16: return 4 * std::ldexp(1, -8);
    // Each factor is rounded to a step of about 1/25 of its deviation, so a sum is off by about 1/60 of its
    // own. The worst error and the largest result both lie near four deviations, and a gate doubles the
    // error.
    case DType::kInt8: return 0.04;
    // Likewise, but each factor is off by about 1/38 of itself, and so a sum by 1/27 of its deviation. The
    // tests of linear layers also compare with the rounded factors' product.
    case DType::kFloat8: return 0.1;
    // Sums of up to a few thousand terms in another order, and exponentials good to 4e-7.
    default: return 1e-5;
  }
}

double OnEveryBackend::least_share_alike() {
  if (GetParam().instruction_set != nullptr || GetParam().type == DType::kFloat32) return 1;
  // The inputs of many rows are rounded to FP8, and those of few are not.
  return GetParam().type == DType::kFloat8 ? 0.4 : 0.75;
}

StoredTensor Matrix::stored() const {
  return {DType::kFloat32, {rows, cols}, {cols, 1}, reinterpret_cast<const char*>(values.data()), nullptr};
}

StoredTensor Matrix::stored_as_vector() const {
  return {DType::kFloat32, {rows * cols}, {1}, reinterpret_cast<const char*>(values.data()), nullptr};
}

Matrix random_matrix(Index rows, Index cols, float deviation, std::mt19937& random) {
  const float step = std::exp2(std::round(std::log2(deviation)) - 5);
  Matrix matrix{rows, cols, std::vector<float>(rows * cols)};
  for (float& value : matrix.values) {
    // The sum of four bytes has a deviation of 148. Unlike the library's distributions, it is the same
    // everywhere.
    const uint32_t bits = random();
    const auto sum = static_cast<int>((bits & 255) + (bits >> 8 & 255) + (bits >> 16 & 255) + (bits >> 24));
    value = std::round(static_cast<float>(sum - 510) / 148 * 32) * step;
  }
  return matrix;
}

std::vector<int> random_ints(Index count, int bound, std::mt19937& random) {
  std::vector<int> values(count);
  for (int& value : values) value = static_cast<int>(random() % bound);
  return values;
}

Tensor put(ops::Backend& backend, const Matrix& matrix, DType type) {
  std::vector<char> bytes(matrix.values.size() * size_of(type));
  from_float(matrix.values.data(), matrix.rows * matrix.cols, type, bytes.data());
  Tensor tensor = backend.zeros(matrix.rows, matrix.cols, type);
  backend.upload(tensor.data, bytes.data(), static_cast<Index>(bytes.size()));
  return tensor;
}

std::vector<float> get(ops::Backend& backend, const Tensor& tensor) {
  const Index size = size_of(tensor.dtype);
  std::vector<char> bytes(((tensor.rows - 1) * tensor.stride + tensor.cols) * size);
  backend.download(bytes.data(), tensor.data, static_cast<Index>(bytes.size()));
  std::vector<float> values(tensor.rows * tensor.cols);
  for (Index row = 0; row < tensor.rows; ++row) {
    to_float(&bytes[row * tensor.stride * size], tensor.dtype, tensor.cols, &values[row * tensor.cols]);
  }
  return values;
}

::testing::AssertionResult are_close(const std::vector<float>& actual, const std::vector<float>& expected,
                                     double tolerance) {
  if (actual.size() != expected.size() || expected.empty()) {
    return ::testing::AssertionFailure()
           << actual.size() << " values, but " << expected.size() << " are expected";
  }
  double largest = 0;
  for (const double value : expected) largest = std::max(largest, std::fabs(value));
  for (size_t i = 0; i < actual.size(); ++i) {
    if (std::fabs(actual[i] - expected[i]) <= tolerance * largest) continue;
    return ::testing::AssertionFailure() << "value " << i << " is " << actual[i] << ", not within "
                                         << tolerance * largest << " of " << expected[i];
  }
  return ::testing::AssertionSuccess();
}

}  // namespace tolka::testing
