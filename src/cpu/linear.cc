#include "ops/linear.h"

#include "cpu/gemm.h"
#include "ops/training/activate.h"

namespace tolka::cpu {

void CpuBackend::run(const ops::Linear& op) {
  const ops::Epilogue& epilogue = op.epilogue;
  const Tensor result =
      epilogue.gated ? temporary(op.output.rows, op.weights->outputs, DType::kFloat32) : op.output;
  const ops::Activation activation = epilogue.gated ? ops::Activation::kNone : epilogue.activation;
  const Gemm gemm(*this, op.input, *op.weights, op.prologue, 1);
  gemm.for_each_tile([&](const Gemm::Tile& tile) {
    gemm.compute(tile, tile.group, activation, epilogue.residual,
                 result.row<float>(tile.first_row) + tile.group * kStrip, result.stride);
  });
  if (epilogue.gated) run(ops::Activate{result, epilogue.activation, true, op.output});
}

}  // namespace tolka::cpu
