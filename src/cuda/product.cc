// General matrix products: by cuBLASLt where it is present and willing, else by our own kernels.

#include "cuda/backend.h"

namespace tolka::cuda {
namespace {

bool is_aligned(const Tensor& tensor) {
  return reinterpret_cast<uintptr_t>(tensor.data) % 16 == 0 && tensor.stride % 8 == 0 && tensor.cols % 8 == 0;
}

ProductShape shape_of(const ops::Multiply& op, const Card& card) {
  const Tensor& output = op.output;
  ProductShape shape{};
  // Large tiles read half as much, but only pay once there are enough of them to go round.
  const bool fills_card =
      ceil_div(output.rows, 128) * ceil_div(output.cols, 128) >= card.multiprocessors * 3 / 4;
  shape.tile = fills_card && output.rows > 64 ? 128 : 64;
  shape.input_transposed = op.left.transposed;
  shape.weights_transposed = op.right.transposed;
  shape.aligned = is_aligned(op.left.stored) && is_aligned(op.right.stored) && is_aligned(output) &&
                  (!op.addend || is_aligned(op.addend)) &&
                  reinterpret_cast<uintptr_t>(op.bias.data) % 16 == 0;
  shape.relu = op.relu;
  return shape;
}

}  // namespace

ProductArguments product_arguments(const Tensor& input, const Tensor& matrix, const Tensor& bias,
                                   const Tensor& residual, const Tensor& output) {
  ProductArguments arguments{};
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

void CudaBackend::run(const ops::Multiply& op) {
  if (blas_ && blas_->multiply(op)) return;
  const Tensor& output = op.output;
  ProductArguments arguments = product_arguments(op.left.stored, op.right.stored, op.bias, op.addend, output);
  arguments.inputs = static_cast<int>(op.left.depth());
  const DType type = op.left.stored.dtype;
  const ProductShape shape = shape_of(op, gpu_.card());
  launcher_.launch(kernels::product(type, output.dtype, shape, launcher_.tier()),
                   {ceil_div(output.rows, shape.tile) * ceil_div(output.cols, shape.tile),
                    product_threads(type, shape, launcher_.tier())},
                   arguments);
}

}  // namespace tolka::cuda
