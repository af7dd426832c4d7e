// The ops that only stream rows.

#include "cpu/backend.h"
#include "cpu/simd/kernels.h"
#include "ops/copy_rows.h"
#include "ops/embed.h"

namespace tolka::cpu {

void CpuBackend::run(const ops::Normalize& op) {
  pool_.run(op.input.rows, row_grain(op.input.cols), [&](Index first, Index last, int /*thread*/) {
    for (Index row = first; row < last; ++row) {
      simd::normalize_row(op.input.row<float>(row), op.input.cols, *op.norm, op.output.row<float>(row));
    }
  });
}

void CpuBackend::run(const ops::Embed& op) {
  const ops::Embedding& embedding = *op.embedding;
  pool_.run(op.output.rows, 2, [&](Index first, Index last, int /*thread*/) {
    for (Index row = first; row < last; ++row) {
      auto* output = op.output.row<float>(row);
      unpack_row(*embedding.tokens, op.tokens.as<int>()[row], output);
      const float* position =
          embedding.positions ? embedding.positions.row<float>(op.positions.as<int>()[row]) : nullptr;
      for (Index i = 0; i < op.output.cols; ++i) {
        output[i] = output[i] * embedding.scale + (position != nullptr ? position[i] : 0);
      }
    }
  });
}

void CpuBackend::run(const ops::CopyRows& op) {
  if (op.source.dtype != DType::kFloat32) return ops::reference(op);
  pool_.run(op.source.rows, row_grain(op.source.cols), [&](Index first, Index last, int /*thread*/) {
    for (Index row = first; row < last; ++row) {
      const Index place = op.places ? op.places.as<int>()[row] : row;
      if (place < 0) continue;
      simd::store_row(op.source.row<float>(row), op.source.cols, op.target.dtype, op.target.row(place));
    }
  });
}

}  // namespace tolka::cpu
