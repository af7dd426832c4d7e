#include "cuda/backend.h"
#include "ops/copy_rows.h"
#include "ops/training/activate.h"

namespace tolka::cuda {
namespace {

constexpr int kMaxBlockRows = 16;
constexpr int kMaxSmallGemmRows = 4 * kMaxBlockRows;

std::optional<SmallGemmShape> divided_among_warps(SmallGemmShape shape, const ops::Linear& op, Index room) {
  constexpr Index kMaxWarpBytes = 8 << 10;  // Of weights: 64 registers a thread.
  constexpr Index kWantedWarps = 1024;      // Two for each scheduler of a large GPU.
  const Index column_bytes = (op.epilogue.gated ? 2 : 1) * op.input.cols * size_of(op.weights->matrix.dtype);
  if (shape.rows > 8 || column_bytes > kMaxWarpBytes || room < 0) return std::nullopt;
  shape.warps = shape.rows;
  shape.columns = 1;
  while (2 * shape.columns * shape.rows <= kWarp && 2 * column_bytes * shape.columns <= kMaxWarpBytes &&
         op.output.cols >= 2 * kWantedWarps * shape.columns) {
    shape.columns *= 2;
  }
  return shape;
}

std::optional<SmallGemmShape> divided_among_blocks(SmallGemmShape shape, const ops::Linear& op, Index room) {
  constexpr Index kMaxThreadWeights = 128;  // 64 registers.
  constexpr Index kWantedBlocks = 96;
  // Each layer of the grid reads all the weights. That pays only while the blocks are few.
  constexpr Index kMaxLayeredBlocks = 400;
  const Index layers = ceil_div(op.input.rows, Index{shape.rows});
  const Index sides = op.epilogue.gated ? 2 : 1;
  shape.warps = sides * shape.inputs <= 1024 ? 8 : 16;
  const auto fits = [&](Index columns) {
    const Index threads = Index{shape.warps} * kWarp;
    return sides * columns * round_up(shape.inputs, threads) <= kMaxThreadWeights * threads &&
           columns * shape.rows <= threads && sides * columns * shape.rows * shape.warps * 4 <= room;
  };
  shape.columns = 8;
  if (!fits(shape.columns)) return std::nullopt;
  while (fits(Index{2} * shape.columns) && layers * op.output.cols >= 2 * kWantedBlocks * shape.columns)
    shape.columns *= 2;
  if (layers > 1 && layers * op.output.cols > kMaxLayeredBlocks * shape.columns) return std::nullopt;
  shape.on_tensor_cores = true;
  return shape;
}

// Then thousands of blocks would each stage the whole input, for a few outputs.
bool is_large_and_wide(const ops::Linear& op) {
  return op.input.cols > 1024 && op.input.cols * op.weights->outputs >= kLargeMatrix;
}

// How one of the kernels of small_gemm.cuh would divide the op, if either can take it.
std::optional<SmallGemmShape> small_gemm_shape(const ops::Linear& op, DType type, Tier tier) {
  const Index row_bytes = op.input.cols * size_of(type);
  if (op.input.rows > kMaxSmallGemmRows || row_bytes % 16 != 0 || op.input.stride != op.input.cols)
    return std::nullopt;
  SmallGemmShape shape{};
  shape.rows = op.input.rows <= 4 ? 4 : op.input.rows <= 8 ? 8 : kMaxBlockRows;
  shape.inputs = static_cast<int>(op.input.cols);
  shape.staged = op.prologue.norm != nullptr || op.input.dtype != type;
  if (shape.staged && is_large_and_wide(op)) return std::nullopt;
  shape.keeps_norm = shape.staged && shape.inputs <= 1024;
  // The shared memory that is left.
  const Index room = kUsualSharedBytes - (shape.staged ? shape.rows * (row_bytes + kStagedRowGap) : 0) -
                     (shape.keeps_norm ? 2 * op.input.cols * size_of(DType::kFloat32) : 0);
  const auto on_tensor_cores = has_mma(tier, type) ? divided_among_blocks(shape, op, room) : std::nullopt;
  return on_tensor_cores ? on_tensor_cores : divided_among_warps(shape, op, room);
}

// cuBLASLt takes some 5 ms to load a kernel, as long as hundreds of a narrow model's GEMMs, and it has one
// for nearly every count of rows. So those share the kernels of a few counts, which a warm-up meets.
Index tuned_rows(const ops::Linear& op) {
  constexpr Index kNarrow = 768;
  const Index rows = op.input.rows;
  const Index width = std::min(op.input.cols, op.output.cols);
  // In float32, the kernels that it suggests for these rows are slower than those for more.
  if (op.weights->matrix.dtype == DType::kFloat32 && rows >= 8 && rows <= 16) return width < 4096 ? 32 : 16;
  if (width > kNarrow || rows <= kMaxSmallGemmRows) return rows;
  return rows <= 256 ? 256 : rows <= 1024 ? 1024 : rows <= 8192 ? 4096 : 16384;
}

}  // namespace

bool is_in_packs(const Tensor& tensor) {
  const Index size = size_of(tensor.dtype);
  return reinterpret_cast<uintptr_t>(tensor.data) % 16 == 0 && tensor.cols * size % 16 == 0 &&
         tensor.stride * size % 16 == 0;
}

GemmArguments gemm_arguments(const ops::Linear& op) {
  GemmArguments arguments =
      gemm_arguments(op.input, op.weights->matrix, op.weights->bias, op.epilogue.residual, op.output);
  arguments.scales = op.weights->scales.as<float>();
  arguments.norm = arguments_of(op.prologue.norm);
  arguments.normalized = rows_of(op.prologue.normalized);
  return arguments;
}

bool CudaBackend::run_small_gemm(const ops::Linear& op) {
  const DType type = traits_.activation_type;
  const std::optional<SmallGemmShape> shape = small_gemm_shape(op, type, launcher_.tier());
  if (!shape) return false;
  launcher_.launch(
      kernels::small_gemm(type, op.weights->matrix.dtype, op.output.dtype, *shape, op.epilogue.activation,
                          op.epilogue.gated),
      {ceil_div(op.output.cols, Index{shape->on_tensor_cores ? 1 : shape->warps} * shape->columns),
       Index{shape->warps} * kWarp, ceil_div(op.input.rows, Index{shape->rows})},
      gemm_arguments(op));
  return true;
}

void CudaBackend::run_epilogue(const ops::Linear& op, const Tensor& parts, const Tensor& input_scales) {
  constexpr Index kThreads = 256;
  const int pack = is_in_packs(op.output) && is_in_packs(op.epilogue.residual) ? 4 : 1;
  LinearEpilogueArguments arguments{gemm_arguments(op), rows_of(parts), input_scales.as<float>(),
                                    static_cast<int>(parts.rows / op.input.rows)};
  if (!input_scales) arguments.gemm.scales = nullptr;
  launcher_.launch(kernels::linear_epilogue(traits_.activation_type, parts.dtype, op.output.dtype, pack,
                                            op.epilogue.activation, op.epilogue.gated),
                   {op.input.rows, kThreads, ceil_div(op.output.cols, kThreads * pack)}, arguments);
}

ops::Linear CudaBackend::without_prologue(const ops::Linear& op) {
  const DType type = traits_.activation_type;
  if (op.prologue.norm == nullptr && op.input.dtype == type) return op;
  const Tensor input = temporary(op.input.rows, op.input.cols, type);
  if (op.prologue.norm != nullptr) {
    normalize(op.input, *op.prologue.norm, input, op.prologue.normalized);
  } else {
    ops::copy_rows(*this, op.input, input);
  }
  return {input, op.weights, {}, op.epilogue, op.output};
}

// The first kernel that suits runs: the skinny GEMM, the small one, one for FP8, Hopper's own, the fused one,
// or a general one of gemm.cc.
void CudaBackend::run(const ops::Linear& op) {
  const Index rows = op.input.rows;
  if (rows == 0 || run_skinny(op)) return;
  // Beyond the skinny GEMM's rows, the small one would read a large matrix several times.
  const bool is_large = op.input.cols * op.weights->outputs >= kLargeMatrix;
  const bool is_in_groups = !op.weights->blocks.empty();
  const bool may_be_small = !is_in_groups && !suits_skinny(op) &&
                            !(is_large && rows > std::min(kMaxSkinnyRows, most_skinny_rows(*op.weights)));
  if (may_be_small && run_small_gemm(op)) return;
  if (op.weights->format.quantization == ops::Quantization::kFloat8Rows && !suits_skinny(op) &&
      rows > (may_be_small ? kMaxSmallGemmRows : 0) && run_float8(op)) {
    return;
  }
  // With no input to stage, a block has room for more columns, and fewer blocks will do.
  const ops::Linear plain = without_prologue(op);
  if (run_skinny(plain) ||
      (may_be_small && (rows > kMaxBlockRows || is_large_and_wide(op)) && run_small_gemm(plain)))
    return;
  if (!is_in_groups && op.weights->matrix.dtype != DType::kFloat8 && suits_hopper_linear(plain))
    return run_hopper_linear(plain, {});

  const DType type = traits_.activation_type;
  const Tensor& input = plain.input;
  const ops::Epilogue& epilogue = op.epilogue;
  const bool relu = epilogue.activation == ops::Activation::kRelu && !epilogue.gated;
  const Tensor result = epilogue.gated ? temporary(rows, op.weights->outputs, type) : op.output;
  ops::Gemm gemm = ops::gemm_of(input, *op.weights, result);
  gemm.relu = relu;
  gemm.addend = epilogue.residual;
  const bool activates = epilogue.activation != ops::Activation::kNone && !relu;
  if (is_in_groups || op.weights->format.is_quantized()) {
    dequantize_and_multiply(gemm, *op.weights);
  } else {
    if (activates && !epilogue.gated && try_run({gemm, epilogue.activation, result, {}, {}})) return;
    multiply(gemm, tuned_rows(op));
  }
  if (epilogue.gated || activates) run(ops::Activate{result, epilogue.activation, epilogue.gated, op.output});
}

}  // namespace tolka::cuda
