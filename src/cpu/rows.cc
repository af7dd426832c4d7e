// The ops that only stream rows.

#include "cpu/backend.h"
#include "cpu/simd/kernels.h"
#include "ops/copy_rows.h"
#include "ops/embed.h"
#include "ops/rope.h"
#include "ops/ssru_scan.h"

namespace tolka::cpu {

void CpuBackend::run(const ops::Normalize& op) {
  pool_.run(op.input.rows, row_grain(op.input.cols), [&](Index first, Index last, int /*thread*/) {
    for (Index row = first; row < last; ++row) {
      simd::normalize_row(op.input.row<float>(row), op.input.cols, *op.norm, op.output.row<float>(row));
    }
  });
}

void CpuBackend::run(const ops::AddNormalized& op) {
  const Tensor scratch = temporary(pool_.size(), op.branch.cols, DType::kFloat32);
  pool_.run(op.branch.rows, row_grain(op.branch.cols), [&](Index first, Index last, int thread) {
    auto* y = scratch.row<float>(thread);
    for (Index row = first; row < last; ++row) {
      simd::normalize_row(op.branch.row<float>(row), op.branch.cols, *op.norm, y);
      std::transform(y, y + op.branch.cols, op.stream.row<float>(row), op.stream.row<float>(row),
                     std::plus<>());
    }
  });
}

void CpuBackend::run(const ops::Embed& op) {
  const ops::Embedding& embedding = *op.embedding;
  pool_.run(op.output.rows, row_grain(2 * op.output.cols), [&](Index first, Index last, int /*thread*/) {
    for (Index row = first; row < last; ++row) {
      auto* output = op.output.row<float>(row);
      if (const int token = op.tokens.as<int>()[row]; token != ops::kZeroEmbedding) {
        unpack_row(*embedding.tokens, token, output);
      } else {
        std::fill_n(output, op.output.cols, 0.0F);
      }
      const float* position =
          embedding.positions ? embedding.positions.row<float>(op.positions.as<int>()[row]) : nullptr;
      for (Index i = 0; i < op.output.cols; ++i) {
        output[i] = output[i] * embedding.scale + (position != nullptr ? position[i] : 0);
      }
    }
  });
}

void CpuBackend::run(const ops::Rope& op) {
  pool_.run(op.values.rows, 1, [&](Index first, Index last, int /*thread*/) {
    for (Index row = first; row < last; ++row) ops::reference(op, row);
  });
}

void CpuBackend::run(const ops::SoftCap& op) {
  pool_.run(op.values.rows, row_grain(op.values.cols), [&](Index first, Index last, int /*thread*/) {
    for (Index row = first; row < last; ++row)
      simd::soft_cap(op.values.row<float>(row), op.values.cols, op.cap);
  });
}

void CpuBackend::run(const ops::SsruScan& op) {
  const ops::AttentionLayout& layout = *op.layout;
  const Index width = op.stream.cols;
  const Tensor states = temporary(pool_.size(), width, DType::kFloat32);
  pool_.run(layout.spans.rows, row_grain(width), [&](Index first, Index last, int thread) {
    auto* state = states.row<float>(thread);
    for (Index index = first; index < last; ++index) {
      const ops::AttentionSpan& span = *layout.spans.row<ops::AttentionSpan>(index);
      const int old_keys = span.keys - span.queries;
      const auto kept = [&](int key) { return op.states.row<float>(ops::key_row(layout, span, key)); };
      if (op.states && old_keys > 0) {
        std::copy_n(kept(old_keys - 1), width, state);
      } else {
        std::fill_n(state, width, 0.0F);
      }
      for (int query = 0; query < span.queries; ++query) {
        const Index row = span.first_query + query;
        simd::ssru_scan_row(op.gates.row<float>(row), width, state, op.stream.row<float>(row));
        if (op.states) std::copy_n(state, width, kept(old_keys + query));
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
