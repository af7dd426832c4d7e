// cuBLASLt's matrices are column-major, so it sees each of ours transposed. It is asked for output' = right x
// left', with a bias for each of that matrix's rows.

#include "cuda/gemm/blas.h"

#include "core/error.h"

namespace tolka::cuda {
namespace {

constexpr size_t kWorkspaceBytes = 32 << 20;
constexpr int kComputeFloat32 = 68;
constexpr int kAttributeTransposeA = 3;
constexpr int kAttributeTransposeB = 4;
constexpr int kAttributeEpilogue = 7;
constexpr int kAttributeBias = 8;
constexpr int kAttributeScaleA = 17;
constexpr int kAttributeScaleB = 18;
constexpr int kAttributeFastSums = 25;
constexpr int kLayoutBatch = 5;
constexpr int kLayoutBatchStride = 6;
constexpr int kPreferenceWorkspace = 1;
constexpr int kPreferenceReductions = 3;
constexpr int kReductionInFloat32 = 2;  // Any other way of splitting the inputs sums in the output's type.
constexpr int kEpilogueNone = 1;
constexpr int kEpilogueRelu = 2;
constexpr int kEpilogueBias = 4;

int data_type(DType type) {
  if (type == DType::kFloat32) return 0;
  if (type == DType::kFloat8) return 28;
  return type == DType::kFloat16 ? 2 : 14;
}

void check_blas(int status, const char* action) {
  require(status == 0, "cuBLASLt failed to {} (status {})", action, status);
}

int epilogue_of(const ops::Gemm& gemm) {
  const int epilogue = (gemm.relu ? kEpilogueRelu : 0) | (gemm.bias ? kEpilogueBias : 0);
  return epilogue != 0 ? epilogue : kEpilogueNone;
}

}  // namespace

Blas::Blas(const Gpu& gpu, const Library& library) : gpu_(gpu) {
  library.get("cublasLtMatmulDescCreate", create_operation_);
  library.get("cublasLtMatmulDescDestroy", destroy_operation_);
  library.get("cublasLtMatmulDescSetAttribute", set_operation_);
  library.get("cublasLtMatrixLayoutCreate", create_layout_);
  library.get("cublasLtMatrixLayoutSetAttribute", set_layout_);
  library.get("cublasLtMatrixLayoutDestroy", destroy_layout_);
  library.get("cublasLtMatmulAlgoGetHeuristic", find_algorithms_);
  library.get("cublasLtMatmulAlgoCheck", check_algorithm_);
  library.get("cublasLtMatmul", multiply_);
  const auto make = [&](const std::string& prefix) {
    int (*create)(void**) = nullptr;
    int (*destroy)(void*) = nullptr;
    library.get((prefix + "Create").c_str(), create);
    library.get((prefix + "Destroy").c_str(), destroy);
    void* object = nullptr;
    check_blas(create(&object), "start");
    return gpu.own(object, destroy);
  };
  handle_ = make("cublasLt");
  preference_ = make("cublasLtMatmulPreference");
  int (*prefer)(void*, int, const void*, size_t) = nullptr;
  library.get("cublasLtMatmulPreferenceSetAttribute", prefer);
  check_blas(prefer(preference_.get(), kPreferenceWorkspace, &kWorkspaceBytes, sizeof kWorkspaceBytes),
             "start");
  check_blas(prefer(preference_.get(), kPreferenceReductions, &kReductionInFloat32, sizeof(int)), "start");
  workspace_ = gpu.allocate(kWorkspaceBytes);
}

Memory Blas::layout(const Tensor& tensor, int batch) const {
  void* layout = nullptr;
  check_blas(create_layout_(&layout, data_type(tensor.dtype), tensor.cols, tensor.rows, tensor.stride),
             "describe a matrix");
  Memory owned(layout, destroy_layout_);
  if (batch == 1) return owned;
  const int64_t stride = tensor.rows * tensor.stride;
  check_blas(set_layout_(layout, kLayoutBatch, &batch, sizeof batch), "describe a batch");
  check_blas(set_layout_(layout, kLayoutBatchStride, &stride, sizeof stride), "describe a batch");
  return owned;
}

void Blas::set_pointers(const GemmPlan& plan, const ops::Gemm& gemm, const void* bias) const {
  void* operation = plan.operation.get();
  check_blas(set_operation_(operation, kAttributeBias, &bias, sizeof bias), "take a bias");
  if (!gemm.left.scale) return;
  check_blas(set_operation_(operation, kAttributeScaleA, &gemm.right.scale.data, sizeof(void*)),
             "take a scale");
  check_blas(set_operation_(operation, kAttributeScaleB, &gemm.left.scale.data, sizeof(void*)),
             "take a scale");
}

std::optional<Blas::Heuristic> Blas::suggestion(const GemmPlan& plan, const Memory& input,
                                                const Memory& output) const {
  Heuristic choice{};
  int found = 0;
  const int status = find_algorithms_(handle_.get(), plan.operation.get(), plan.weights.get(), input.get(),
                                      output.get(), output.get(), preference_.get(), 1, &choice, &found);
  return status == 0 && found > 0 ? std::optional(choice) : std::nullopt;
}

Blas::GemmPlan Blas::make_plan(const ops::Gemm& gemm, const void* bias, Index tuned_rows, int batch) const {
  void* operation = nullptr;
  check_blas(create_operation_(&operation, kComputeFloat32, data_type(DType::kFloat32)), "describe a GEMM");
  GemmPlan plan;
  plan.operation = Memory(operation, destroy_operation_);
  const int epilogue = epilogue_of(gemm);
  const int transpose_a = gemm.right.transposed ? 0 : 1;
  const int transpose_b = gemm.left.transposed ? 1 : 0;
  check_blas(set_operation_(operation, kAttributeTransposeA, &transpose_a, sizeof(int)), "describe a GEMM");
  check_blas(set_operation_(operation, kAttributeTransposeB, &transpose_b, sizeof(int)), "describe a GEMM");
  check_blas(set_operation_(operation, kAttributeEpilogue, &epilogue, sizeof(int)), "describe a GEMM");
  set_pointers(plan, gemm, bias);
  // Sums of 14 bits do for what is then rounded to fewer.
  if (const int8_t yes = 1; gemm.left.scale && gemm.output.dtype != DType::kFloat32)
    check_blas(set_operation_(operation, kAttributeFastSums, &yes, sizeof yes), "describe a GEMM");
  plan.weights = layout(gemm.right.stored, batch);
  plan.input = layout(gemm.left.stored, batch);
  plan.output = layout(gemm.output, batch);
  if (tuned_rows != gemm.output.rows) {
    const auto tuned = [&](Tensor tensor) {
      tensor.rows = tuned_rows;
      return layout(tensor);
    };
    plan.choice = suggestion(plan, tuned(gemm.left.stored), tuned(gemm.output));
    Heuristic needs{};
    if (plan.choice &&
        check_algorithm_(handle_.get(), operation, plan.weights.get(), plan.input.get(), plan.output.get(),
                         plan.output.get(), plan.choice->algorithm.data(), &needs) == 0 &&
        needs.workspace_bytes <= kWorkspaceBytes) {
      return plan;
    }
  }
  plan.choice = suggestion(plan, plan.input, plan.output);
  return plan;
}

bool Blas::multiply(const ops::Gemm& gemm, Index tuned_rows, int batch) {
  const Tensor& input = gemm.left.stored;
  const Tensor& output = gemm.output;
  const Tensor& matrix = gemm.right.stored;
  const Tensor& addend = gemm.addend ? gemm.addend : output;
  // The algorithms are chosen for whole, aligned matrices.
  const auto aligned = [&](const Tensor& tensor) {
    return reinterpret_cast<uintptr_t>(tensor.data) % 256 == 0 &&
           (batch == 1 || reinterpret_cast<uintptr_t>(tensor.row(tensor.rows)) % 256 == 0);
  };
  if (addend.stride != output.stride || !aligned(input) || !aligned(matrix) || !aligned(output) ||
      !aligned(addend))
    return false;

  const void* bias = (output.dtype == DType::kFloat32 ? gemm.bias : gemm.narrow_bias).data;
  const Index form = 8 * epilogue_of(gemm) + (gemm.left.scale ? 4 : 0) + (gemm.left.transposed ? 2 : 0) +
                     (gemm.right.transposed ? 1 : 0);
  const std::array<Index, 11> key{output.rows,
                                  output.cols,
                                  gemm.left.depth(),
                                  input.stride,
                                  matrix.stride,
                                  output.stride,
                                  data_type(input.dtype),
                                  data_type(output.dtype),
                                  form,
                                  tuned_rows,
                                  batch};
  auto found = plans_.find(key);
  if (found == plans_.end()) found = plans_.emplace(key, make_plan(gemm, bias, tuned_rows, batch)).first;
  const GemmPlan& plan = found->second;
  if (!plan.choice) return false;
  set_pointers(plan, gemm, bias);
  const float alpha = 1;
  const float beta = gemm.addend ? 1 : 0;
  check_blas(
      multiply_(handle_.get(), plan.operation.get(), &alpha, matrix.data, plan.weights.get(), input.data,
                plan.input.get(), &beta, addend.data, plan.output.get(), output.data, plan.output.get(),
                plan.choice->algorithm.data(), workspace_.get(), kWorkspaceBytes, gpu_.stream()),
      "multiply");
  return true;
}

}  // namespace tolka::cuda
