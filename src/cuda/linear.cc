#include "cuda/backend.h"
#include "ops/activate.h"
#include "ops/copy_rows.h"

namespace tolka::cuda {
namespace {

// How few_rows_product would divide the op, if it can take it.
std::optional<FewRowsShape> few_rows_shape(const ops::Linear& op, DType type) {
  constexpr Index kMaxRows = 8;
  constexpr Index kMaxWarpBytes = 8 << 10;  // Of weights: 64 registers a thread.
  constexpr Index kWantedWarps = 1024;      // Two for each scheduler of a large GPU.
  const Index row_bytes = op.input.cols * size_of(type);
  const Index column_bytes = (op.epilogue.gated ? 2 : 1) * op.input.cols * size_of(op.weights->matrix.dtype);
  const Index rows = op.input.rows <= kMaxRows / 2 ? kMaxRows / 2 : kMaxRows;
  const bool staged = op.prologue.norm != nullptr || op.input.dtype != type;
  if (op.input.rows > kMaxRows || row_bytes % 16 != 0 || op.input.stride != op.input.cols ||
      column_bytes > kMaxWarpBytes || (staged && rows * row_bytes > kUsualSharedBytes)) {
    return std::nullopt;
  }
  Index columns = 1;
  while (2 * columns * rows <= kWarp && 2 * columns * column_bytes <= kMaxWarpBytes &&
         op.output.cols >= 2 * columns * kWantedWarps) {
    columns *= 2;
  }
  return FewRowsShape{static_cast<int>(rows), static_cast<int>(op.input.cols), static_cast<int>(columns),
                      static_cast<int>(rows), staged};
}

}  // namespace

bool CudaBackend::run_on_few_rows(const ops::Linear& op) {
  const DType type = traits_.activation_type;
  const std::optional<FewRowsShape> shape = few_rows_shape(op, type);
  if (!shape) return false;
  ProductArguments arguments =
      product_arguments(op.input, op.weights->matrix, op.weights->bias, op.epilogue.residual, op.output);
  arguments.scales = op.weights->scales.as<float>();
  arguments.norm = arguments_of(op.prologue.norm);
  arguments.normalized = rows_of(op.prologue.normalized);
  launcher_.launch(
      kernels::few_rows_product(type, op.weights->matrix.dtype, op.output.dtype, *shape,
                                op.epilogue.activation, op.epilogue.gated),
      {ceil_div(op.output.cols, Index{shape->warps} * shape->columns), Index{shape->warps} * kWarp},
      arguments);
  return true;
}

void CudaBackend::run(const ops::Linear& op) {
  if (op.input.rows == 0 || run_on_few_rows(op)) return;
  const DType type = traits_.activation_type;
  const Index rows = op.input.rows;
  Tensor input = op.input;
  if (op.prologue.norm != nullptr) {
    input = temporary(rows, input.cols, type);
    normalize(op.input, *op.prologue.norm, input, op.prologue.normalized);
  } else if (input.dtype != type) {
    input = temporary(rows, input.cols, type);
    ops::copy_rows(*this, op.input, input);
  }

  const ops::Epilogue& epilogue = op.epilogue;
  const bool relu = epilogue.activation == ops::Activation::kRelu && !epilogue.gated &&
                    !(epilogue.saturates && type == DType::kFloat16);
  const Tensor result = epilogue.gated ? temporary(rows, op.weights->outputs, type) : op.output;
  ops::Multiply product = ops::product_of(input, *op.weights, result);
  product.relu = relu;
  product.addend = epilogue.residual;
  op.weights->scales ? multiply_by_integers(product, *op.weights) : run(product);
  if (epilogue.gated || (epilogue.activation != ops::Activation::kNone && !relu)) {
    run(ops::Activate{result, epilogue.activation, epilogue.gated, op.output});
  }
}

}  // namespace tolka::cuda
