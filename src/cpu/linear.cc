#include "ops/linear.h"

#include "cpu/product.h"
#include "ops/activate.h"

namespace tolka::cpu {

void CpuBackend::run(const ops::Linear& op) {
  const ops::Epilogue& epilogue = op.epilogue;
  const Tensor result =
      epilogue.gated ? temporary(op.output.rows, op.weights->outputs, DType::kFloat32) : op.output;
  const ops::Activation activation = epilogue.gated ? ops::Activation::kNone : epilogue.activation;
  const Product product(*this, op.input, *op.weights, op.prologue, 1);
  product.for_each_tile([&](const Product::Tile& tile) {
    product.compute(tile, tile.group, activation, epilogue.residual,
                    result.row<float>(tile.first_row) + tile.group * kStrip, result.stride);
  });
  if (epilogue.gated) run(ops::Activate{result, epilogue.activation, true, op.output});
}

}  // namespace tolka::cpu
