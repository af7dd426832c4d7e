// Muon turns a matrix's gradient into its direction by these two ops. Both work in place, in a flat buffer.
#pragma once

#include "ops/training/optimizer.h"

namespace tolka::ops {

struct Nesterov {
  float gradient_scale = 1;
  Tensor gradients;
  Tensor momenta;
};

// Brings the singular values of some matrices of one shape near to `scale`, by Newton-Schulz steps in the
// activation type.
struct Orthogonalize {
  Tensor buffer;
  Tensor offsets;  // An Index for each matrix: where in the buffer it starts.
  Index rows = 0;
  Index cols = 0;
  float scale = 1;

  Index count() const { return offsets.rows; }
  // On the host.
  Tensor matrix(Index index) const {
    return {buffer.owner, buffer.row(offsets.as<Index>()[index]), DType::kFloat32, rows, cols, cols};
  }
};

// The steps on matrices that lie one below the other, by calls of `multiply(Gemm)`, which takes them pair by
// pair, and of `combine(gram, square)`, which leaves newton_schulz_factor() in `gram`. Returns where the
// results are.
Tensor newton_schulz(Backend& backend, Tensor matrices, Index count,
                     const std::function<void(const Gemm&)>& multiply,
                     const std::function<void(const Tensor&, const Tensor&)>& combine);

void reference(const Nesterov& op, Index first, Index last);
inline void reference(const Nesterov& op) {
  reference(op, 0, op.gradients.rows);
}
// On the host, with the GEMMs of any such back end.
void orthogonalize_on_host(Backend& backend, const Orthogonalize& op);
void reference(const Orthogonalize& op);

}  // namespace tolka::ops
