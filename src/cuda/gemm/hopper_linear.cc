// Which linear layers kernels/gemm/hopper_linear.cu takes, and how it divides them.

#include "cuda/backend.h"
#include "cuda/gemm/tensor_maps.h"

namespace tolka::cuda {
namespace {

// In cycles, as fitted to an H200. On average its choice is within 1% of the best.
Index cost_of(const LinearShape& shape, Index rows, const Tensor& matrix, Index clusters) {
  const int type = code(matrix.dtype);
  const Index pairs =
      shape.splits * ceil_div(rows, shape.rows) * ceil_div(matrix.rows, 2 * LinearTiles::kColumns);
  const Index slices = ceil_div(ceil_div(matrix.cols, LinearTiles::depth(type)), shape.splits);
  const Index slice = std::max(4 * shape.rows + 128, type == kInt8 ? 470 : 0);
  const Index multiplying = ceil_div(pairs, clusters) * slices * slice;
  const Index reading = matrix.rows * matrix.cols * size_of(matrix.dtype) / 2400;
  return std::max(multiplying, reading) +
         (shape.splits > 1 ? 4000 + shape.splits * rows * matrix.rows / 300 : 0);
}

Strips strips_of(const Tensor& matrix, const Tensor& output, bool gated) {
  if (gated) return {ceil_div(output.cols, 8), 8, output.cols, 1};
  return output.dtype == DType::kFloat32 ? Strips{matrix.rows / 16, 16, 1, 2}
                                         : Strips{matrix.rows / 16, 16, 8, 1};
}

}  // namespace

LinearShape LinearShape::of(Index rows, const Tensor& matrix, Index clusters) {
  // The copy engine is slow to fill a box with zeros, so no tile is much larger than the input.
  const auto largest = static_cast<int>(std::min<Index>(round_up(rows, 64), 256));
  LinearShape best{largest, 1};
  for (int splits = 1; splits <= std::min<Index>(kMaxSplits, ceil_div(matrix.cols, 256)); ++splits) {
    for (int tile = largest; tile > 0; tile -= 64) {
      if (cost_of({tile, splits}, rows, matrix, clusters) < cost_of(best, rows, matrix, clusters))
        best = {tile, splits};
    }
  }
  return best;
}

bool CudaBackend::suits_hopper_linear(const ops::Linear& op) const {
  const DType type = op.weights->matrix.dtype;
  if (launcher_.tier() != Tier::kHopper || type == DType::kFloat32 || !is_in_packs(op.weights->matrix) ||
      !is_in_packs(op.input)) {
    return false;
  }
  if (op.weights->format.is_quantized() || !blas_) return true;
  // cuBLASLt is as fast, unless it needs a second pass. For a few hundred rows of a wide model, its finer
  // tiles gain more than that costs.
  return op.epilogue.gated && !(op.input.rows > 128 && op.input.rows <= 384 && op.input.cols >= 2048);
}

// The op has no prologue. With FP8 weights, its input is FP8 too.
void CudaBackend::run_hopper_linear(const ops::Linear& op, const Tensor& input_scales) {
  const Tensor& matrix = op.weights->matrix;
  const ops::Epilogue& epilogue = op.epilogue;
  const LinearShape shape = LinearShape::of(op.input.rows, matrix, cluster_count());
  const bool finishes = shape.splits == 1 && is_in_packs(op.output) &&
                        (!epilogue.residual || epilogue.residual.data == op.output.data);
  const Tensor output =
      finishes ? op.output : temporary(shape.splits * op.input.rows, matrix.rows, DType::kFloat32);
  const bool gated = finishes && epilogue.gated;
  HopperLinearArguments arguments{
      tensor_map(matrix, strips_of(matrix, output, gated), LinearTiles::kWarps,
                 LinearTiles::weight_bytes(code(matrix.dtype)) / LinearTiles::kColumns),
      tensor_map(op.input, shape.rows / 2),
      tensor_map(output.dtype == DType::kFloat32 ? Tensor() : output, LinearTiles::kBoxRows,
                 gated ? 64 : 128),
      gemm_arguments(op),
      input_scales.as<float>(),
      shape.splits,
      finishes && epilogue.residual ? 1 : 0};
  if (!finishes) {
    arguments.gemm.bias = nullptr;
    arguments.gemm.output = rows_of(output);
    arguments.gemm.outputs = static_cast<int>(output.cols);
  }
  const Index pairs = shape.splits * ceil_div(op.input.rows, shape.rows) *
                      ceil_div(output.cols, (gated ? 1 : 2) * Index{LinearTiles::kColumns});
  launcher_.launch(kernels::hopper_linear(traits_.activation_type, matrix.dtype, output.dtype, shape.rows,
                                          finishes ? epilogue.activation : ops::Activation::kNone, gated),
                   {2 * std::min(pairs, cluster_count()), LinearTiles::kThreads}, arguments);
  if (!finishes) run_epilogue(op, output, {});
}

}  // namespace tolka::cuda
