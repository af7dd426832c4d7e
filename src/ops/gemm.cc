#include "ops/gemm.h"

#include <algorithm>

namespace tolka::ops {
namespace {

double element(const GemmOperand& factor, Index row, Index k) {
  return factor.transposed ? factor.stored.row<float>(k)[row] : factor.stored.row<float>(row)[k];
}

}  // namespace

Gemm gemm_of(const Tensor& input, const Weights& weights, const Tensor& output) {
  return {{input}, {weights.matrix.slice(0, output.cols)}, output, {}, weights.bias, weights.narrow_bias};
}

void reference(const Gemm& op) {
  for (Index row = 0; row < op.output.rows; ++row) {
    for (Index col = 0; col < op.output.cols; ++col) {
      double sum = op.bias ? op.bias.as<float>()[col] : 0;
      for (Index k = 0; k < op.left.depth(); ++k) sum += element(op.left, row, k) * element(op.right, col, k);
      if (op.relu) sum = std::max(sum, 0.0);
      if (op.addend) sum += op.addend.row<float>(row)[col];
      op.output.row<float>(row)[col] = static_cast<float>(sum);
    }
  }
}

}  // namespace tolka::ops
