// Linear layers whose inputs are rounded to FP8, as their weights are. See ops/float8.h.

#include "cuda/backend.h"
#include "cuda/kernels/training_arguments.h"
#include "cuda/training_manifest.h"

namespace tolka::cuda {

// False if no GEMM takes two such factors.
bool CudaBackend::run_float8(const ops::Linear& op) {
  const Tensor& matrix = op.weights->matrix;
  const bool is_own = suits_hopper_linear(op);
  if (!is_own && (!blas_ || !is_in_packs(matrix) || !is_in_packs(op.input))) return false;
  const Index rows = op.input.rows;
  const Tensor scales = temporary(rows, 1, DType::kFloat32);
  const ops::Linear rounded{
      temporary(rows, op.input.cols, DType::kFloat8), op.weights, {}, op.epilogue, op.output};
  launcher_.launch(
      kernels::quantize_inputs(op.input.dtype, op.input.cols, op.prologue.norm != nullptr),
      {rows, kWideNormThreads},
      QuantizeInputsArguments{{rows_of(op.input), arguments_of(op.prologue.norm), rows_of(rounded.input),
                               rows_of(op.prologue.normalized), static_cast<int>(rows)},
                              scales.as<float>()});
  if (is_own) {
    run_hopper_linear(rounded, scales);
    return true;
  }
  // Before their scales, the sums are beyond the range of float16.
  const bool is_narrow = op.output.dtype == DType::kBFloat16;
  const Tensor sums = temporary(rows, matrix.rows, is_narrow ? DType::kBFloat16 : DType::kFloat32);
  if (!launcher_.is_rehearsing() && !blas_->multiply({{rounded.input}, {matrix}, sums, {}, {}, {}}, rows))
    return false;
  run_epilogue(rounded, sums, scales);
  return true;
}

void CudaBackend::round(const ops::RoundToFloat8& op) {
  constexpr Index kSide = RoundToFloat8Arguments::kSide;
  const Tensor& input = op.input;
  const Index tiles = ceil_div(input.rows, kSide) * ceil_div(input.cols, kSide);
  const Tensor tops =
      temporary(std::min<Index>(tiles, Index{4} * gpu_.card().multiprocessors), 1, DType::kFloat32);
  const RoundToFloat8Arguments arguments{rows_of(input),
                                         rows_of(op.output),
                                         rows_of(op.transpose),
                                         tops.as<float>(),
                                         op.scale.as<float>(),
                                         static_cast<int>(tops.rows),
                                         static_cast<int>(input.rows),
                                         static_cast<int>(input.cols)};
  launcher_.launch(kernels::round_to_float8(input.dtype, false),
                   {tops.rows, RoundToFloat8Arguments::kThreads}, arguments);
  launcher_.launch(kernels::round_to_float8(input.dtype, true), {tiles, RoundToFloat8Arguments::kThreads},
                   arguments);
}

}  // namespace tolka::cuda
