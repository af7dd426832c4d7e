// General GEMMs: by cuBLASLt where it is present and willing, else by our own kernels.

#include "cuda/backend.h"
#include "cuda/gemm/tensor_maps.h"
#include "cuda/kernels/training_arguments.h"
#include "cuda/training_manifest.h"

namespace tolka::cuda {
namespace {

bool is_aligned(const Tensor& tensor) {
  return reinterpret_cast<uintptr_t>(tensor.data) % 16 == 0 && tensor.stride % 8 == 0 && tensor.cols % 8 == 0;
}

bool is_aligned(const ops::Gemm& op) {
  return is_aligned(op.left.stored) && is_aligned(op.right.stored) && is_aligned(op.output) &&
         is_aligned(op.addend) && reinterpret_cast<uintptr_t>(op.bias.data) % 16 == 0;
}

GemmShape shape_of(const ops::Gemm& op, const Card& card) {
  const Tensor& output = op.output;
  GemmShape shape{};
  // Large tiles read half as much, but only pay once there are enough of them to go round.
  const bool fills_card =
      ceil_div(output.rows, 128) * ceil_div(output.cols, 128) >= card.multiprocessors * 3 / 4;
  shape.tile = fills_card && output.rows > 64 ? 128 : 64;
  shape.input_transposed = op.left.transposed;
  shape.weights_transposed = op.right.transposed;
  shape.aligned = is_aligned(op);
  shape.relu = op.relu;
  return shape;
}

// Whether fused_gemm can take the op, and would waste little: its tiles go round in whole waves.
bool suits_fusing(const ops::FusedGemm& op, Index blocks) {
  const ops::Gemm& gemm = op.gemm;
  const Tensor& output = gemm.output;
  const bool is_backward = gemm.right.transposed;
  // In float32 it can only add to what is there.
  const bool accumulates = is_backward && gemm.addend.data == output.data && !op.pre_activation;
  if (size_of(gemm.left.stored.dtype) != 2 ||
      (output.dtype == DType::kFloat32 ? !accumulates : !!gemm.addend) || gemm.left.transposed ||
      (gemm.relu && op.activated) ||
      (is_backward ? gemm.bias || gemm.relu || op.activated : op.pre_activation || op.left_sums) ||
      !is_aligned(gemm) || !is_aligned(op.activated) || !is_aligned(op.pre_activation)) {
    return false;
  }
  const Index tiles =
      2 * ceil_div(output.rows, 2 * FusedTiles::kRows) * ceil_div(output.cols, FusedTiles::kColumns);
  const Index covered = round_up(tiles, blocks) * FusedTiles::kRows * FusedTiles::kColumns;
  // With less depth, a tile would also have too few slices for the activation of the one before.
  return gemm.left.depth() >= 512 && 100 * output.rows * output.cols >= 80 * covered;
}

}  // namespace

bool CudaBackend::try_run(const ops::FusedGemm& op) {
  const Index blocks = 2 * cluster_count();
  if (launcher_.tier() != Tier::kHopper || !suits_fusing(op, blocks)) return false;
  const ops::Gemm& gemm = op.gemm;
  const Tensor& output = gemm.output;
  const Index depth = gemm.left.depth();
  const Tensor parts = op.left_sums
                           ? temporary(ceil_div(output.rows, FusedTiles::kBoxRows), depth, DType::kFloat32)
                           : Tensor();
  const bool adds = output.dtype == DType::kFloat32;
  const Tensor& other = op.activated ? op.activated : op.pre_activation;
  const ops::Activation lone = gemm.relu ? ops::Activation::kRelu : ops::Activation::kNone;
  launcher_.launch(
      kernels::fused_gemm(gemm.left.stored.dtype, gemm.right.transposed, other ? op.activation : lone,
                          op.activated && op.activated.data != output.data, adds),
      {blocks, FusedTiles::kThreads},
      FusedGemmArguments{tensor_map(gemm.left.stored, FusedTiles::kBoxRows),
                         tensor_map(gemm.right.stored, FusedTiles::kBoxRows),
                         tensor_map(adds ? Tensor() : output, FusedTiles::kWarpRows),
                         tensor_map(other, FusedTiles::kWarpRows),
                         (gemm.bias ? gemm.bias : output).as<float>(), rows_of(parts), rows_of(output),
                         static_cast<int>(gemm.bias ? output.cols : 0), static_cast<int>(output.rows),
                         static_cast<int>(depth), static_cast<int>(output.cols)});
  sum_later(parts, op.left_sums);
  return true;
}

void CudaBackend::add_gradient(const ops::Gemm& op) {
  constexpr Index kLeastDepth = 1024;
  if (launcher_.tier() != Tier::kHopper || op.left.stored.dtype == DType::kFloat32 || !is_aligned(op) ||
      op.left.depth() < kLeastDepth) {
    return run(op);
  }
  if (gradients_.clashes_with(op)) finish_gradients();
  run_gradients(gradients_.add(op, cluster_count()));
}

void CudaBackend::finish_gradients() {
  while (!gradients_.empty()) run_gradients(gradients_.take_more());
  sum_now();
}

void CudaBackend::run_gradients(const std::vector<ops::Gemm>& gemms) {
  // Too few to keep the GPU busy are better split along their depth, as cuBLASLt does.
  if (gemms.empty() || (blas_ && 100 * GradientQueue::squares_of(gemms) < 60 * cluster_count())) {
    for (const ops::Gemm& op : gemms) run(op);
    return;
  }
  WeightGradientsArguments arguments{};
  for (const ops::Gemm& op : gemms) {
    arguments.gemms[arguments.count++] = {
        tensor_map(op.left.stored, FusedTiles::kBoxRows), tensor_map(op.right.stored, FusedTiles::kBoxRows),
        rows_of(op.output), static_cast<int>(op.output.rows), static_cast<int>(op.output.cols)};
  }
  const ops::GemmOperand& left = gemms.front().left;
  arguments.depth = static_cast<int>(left.depth());
  launcher_.launch(kernels::weight_gradients(left.stored.dtype), {2 * cluster_count(), FusedTiles::kThreads},
                   arguments);
}

GemmArguments gemm_arguments(const Tensor& input, const Tensor& matrix, const Tensor& bias,
                             const Tensor& residual, const Tensor& output) {
  GemmArguments arguments{};
  arguments.input = rows_of(input);
  arguments.weights = rows_of(matrix);
  arguments.bias = bias.as<float>();
  arguments.residual = rows_of(residual);
  arguments.output = rows_of(output);
  arguments.rows = static_cast<int>(output.rows);
  arguments.inputs = static_cast<int>(input.cols);
  arguments.outputs = static_cast<int>(output.cols);
  return arguments;
}

void CudaBackend::run(const ops::Gemm& op) {
  multiply(op, op.output.rows);
}

void CudaBackend::multiply(const ops::Gemm& op, Index tuned_rows) {
  if (op.left.scale) {
    return require(blas_ && (launcher_.is_rehearsing() || blas_->multiply(op, tuned_rows)),
                   "training in fp8 needs cuBLASLt 12 or later, as tolka doctor tells; use bfloat16");
  }
  if (try_run({op, ops::Activation::kNone, {}, {}, {}}) ||
      (blas_ && (launcher_.is_rehearsing() || blas_->multiply(op, tuned_rows))))
    return;
  const Tensor& output = op.output;
  GemmArguments arguments = gemm_arguments(op.left.stored, op.right.stored, op.bias, op.addend, output);
  arguments.inputs = static_cast<int>(op.left.depth());
  const DType type = op.left.stored.dtype;
  const GemmShape shape = shape_of(op, gpu_.card());
  launcher_.launch(kernels::gemm(type, output.dtype, shape, launcher_.tier()),
                   {ceil_div(output.rows, shape.tile) * ceil_div(output.cols, shape.tile),
                    gemm_threads(type, shape, launcher_.tier())},
                   arguments);
}

}  // namespace tolka::cuda
