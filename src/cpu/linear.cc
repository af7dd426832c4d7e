#include "ops/linear.h"

#include "cpu/product.h"
#include "cpu/simd/kernels.h"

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
  if (!epilogue.gated) return;
  const Index width = op.output.cols;
  pool_.run(result.rows, row_grain(width), [&](Index first, Index last, int /*thread*/) {
    for (Index row = first; row < last; ++row) {
      const auto* gate = result.row<float>(row);
      simd::gate_row(gate, gate + width, width, epilogue.activation, op.output.row<float>(row));
    }
  });
}

}  // namespace tolka::cpu
