// Shares the ops of training among threads, in ways that leave no mark on the results.

#include "cpu/simd/training.h"

#include <cstring>

#include "cpu/backend.h"
#include "cpu/subnormals.h"
#include "ops/align.h"
#include "ops/copy_rows.h"
#include "ops/gemm.h"
#include "ops/ssru_scan.h"

namespace tolka::cpu {
namespace {

template <typename Op>
void share_rows(ThreadPool& pool, const Op& op, const Tensor& rows, void (*kernel)(const Op&, Index, Index)) {
  run_flushing(pool, rows.rows, row_grain(rows.cols),
               [&](Index first, Index last, int /*thread*/) { kernel(op, first, last); });
}

// Runs a kernel that sums columns on fixed slices of the rows, then adds the slices' sums to the targets in
// order.
template <typename Op>
void share_and_sum(CpuBackend& backend, const Op& op, const Tensor& rows,
                   void (*kernel)(const Op&, Index, Index, float*), const std::vector<Tensor>& targets) {
  constexpr Index kMaxSlices = 32;
  const Index slice_rows = std::max<Index>(ceil_div(rows.rows, kMaxSlices), 16);
  const Index slices = ceil_div(rows.rows, slice_rows);
  const Tensor sums =
      backend.temporary(slices, static_cast<Index>(targets.size()) * rows.cols, DType::kFloat32);
  run_flushing(backend.pool(), slices, 1, [&](Index first, Index last, int /*thread*/) {
    for (Index slice = first; slice < last; ++slice) {
      std::memset(sums.row(slice), 0, sums.cols * sizeof(float));
      kernel(op, slice * slice_rows, std::min((slice + 1) * slice_rows, rows.rows), sums.row<float>(slice));
    }
  });
  for (size_t i = 0; i < targets.size(); ++i) {
    if (!targets[i]) continue;
    const Tensor parts = sums.columns(static_cast<Index>(i) * rows.cols, rows.cols);
    simd::activate_backward_rows({{}, ops::Activation::kNone, false, parts, parts, {}}, 0, slices,
                                 targets[i].as<float>());
  }
}

// Calls visit(span, thread).
template <typename Visit>
void share_spans(ThreadPool& pool, const ops::AttentionLayout& layout, const Visit& visit) {
  run_flushing(pool, layout.spans.rows, 1, [&](Index first, Index last, int thread) {
    for (Index index = first; index < last; ++index)
      visit(*layout.spans.row<ops::AttentionSpan>(index), thread);
  });
}

simd::PlainOperand plain(const ops::GemmOperand& factor) {
  return {factor.stored.as<float>(), factor.stored.stride, factor.transposed};
}

}  // namespace

void CpuBackend::run(const ops::Gemm& op) {
  const Tensor& output = op.output;
  if (op.addend && op.addend.data != output.data) run(ops::CopyRows{op.addend, output, {}});
  // Each part of the rows packs the right factor anew, so there are only as many as keep the threads even.
  const Index blocks = ceil_div(output.cols, simd::kBlockCols);
  const Index threads = pool_.size();
  Index parts = 1;
  while (blocks * parts % threads != 0 && blocks * parts < 8 * threads) ++parts;
  const Index part_rows = round_up(ceil_div(std::max<Index>(output.rows, 1), parts), 12);
  parts = ceil_div(output.rows, part_rows);
  const Tensor scratch = temporary(threads, simd::kGemmScratch, DType::kFloat32);
  run_flushing(pool_, blocks * parts, 1, [&](Index first, Index last, int thread) {
    for (Index task = first; task < last; ++task) {
      const Index row = task % parts * part_rows;
      const Index col = task / parts * simd::kBlockCols;
      simd::multiply({plain(op.left).from(row), plain(op.right).from(col), output.row<float>(row) + col,
                      output.stride, std::min(part_rows, output.rows - row),
                      std::min(simd::kBlockCols, output.cols - col), op.left.depth(),
                      static_cast<bool>(op.addend), op.bias ? op.bias.as<float>() + col : nullptr, op.relu},
                     scratch.row<float>(thread));
    }
  });
}

void CpuBackend::run(const ops::Dequantize& op) {
  pool_.run(op.output.rows, row_grain(op.output.cols), [&](Index first, Index last, int /*thread*/) {
    for (Index row = first; row < last; ++row) {
      if (const Index output = op.first_output + row; output < op.weights->outputs) {
        unpack_row(*op.weights, output, op.output.row<float>(row));
      } else {
        std::fill_n(op.output.row<float>(row), op.output.cols, 0.0F);
      }
    }
  });
}

void CpuBackend::run(const ops::Drop& op) {
  share_rows(pool_, op, op.values, simd::drop_rows);
}

void CpuBackend::run(const ops::AddDropoutNorm& op) {
  share_rows(pool_, op, op.stream, simd::add_dropout_norm_rows);
}

void CpuBackend::run(const ops::AddDropoutNormBackward& op) {
  share_and_sum(*this, op, op.sum, simd::add_dropout_norm_backward_rows,
                {op.gain_gradient, op.bias_gradient, op.branch_bias_gradient});
}

void CpuBackend::run(const ops::Activate& op) {
  share_rows(pool_, op, op.input, simd::activate_rows);
}

void CpuBackend::run(const ops::ActivateBackward& op) {
  share_and_sum(*this, op, op.input_gradient, simd::activate_backward_rows, {op.bias_gradient});
}

// One head of one layer is too little work to repay vectors.
void CpuBackend::run(const ops::AlignBackward& op) {
  share_spans(pool_, *op.forward.layout,
              [&](const ops::AttentionSpan& span, int /*thread*/) { ops::reference(op, span); });
}

void CpuBackend::run(const ops::RopeBackward& op) {
  share_and_sum<ops::RopeBackward>(*this, op, op.gradient.columns(0, op.forward.rope->head_size),
                                   ops::reference, {op.query_gain_gradient, op.key_gain_gradient});
}

void CpuBackend::run(const ops::SoftCapBackward& op) {
  share_rows<ops::SoftCapBackward>(pool_, op, op.gradient, ops::reference);
}

void CpuBackend::run(const ops::SsruScanBackward& op) {
  const Tensor scratch =
      temporary(pool_.size(), (op.layout->max_queries + 2) * op.output_gradient.cols, DType::kFloat32);
  share_spans(pool_, *op.layout, [&](const ops::AttentionSpan& span, int thread) {
    const auto own = [&](const Tensor& tensor) { return tensor.slice(span.first_query, span.queries); };
    simd::ssru_scan_backward(own(op.gates), own(op.output_gradient), own(op.gates_gradient),
                             scratch.row<float>(thread));
  });
}

void CpuBackend::run(const ops::CrossEntropy& op) {
  share_rows(pool_, op, op.logits, simd::cross_entropy_rows);
}

void CpuBackend::run(const ops::SumSquares& op) {
  const Index length = ceil_div(op.values.rows, op.parts.rows);
  run_flushing(pool_, op.parts.rows, 1, [&](Index first, Index last, int /*thread*/) {
    for (Index part = first; part < last; ++part) {
      const Index start = std::min(part * length, op.values.rows);
      const auto* values = op.values.row<float>(start);
      op.parts.as<float>()[part] = simd::dot(values, values, std::min(length, op.values.rows - start));
    }
  });
}

void CpuBackend::run(const ops::AdamStep& op) {
  run_flushing(pool_, op.weights.rows / ops::kFlatMultiple, 32, [&](Index first, Index last, int /*thread*/) {
    simd::adam_step(op, first * ops::kFlatMultiple, last * ops::kFlatMultiple);
  });
  if (op.narrow_weights) ops::copy_rows(*this, op.weights, op.narrow_weights);
}

void CpuBackend::run(const ops::Nesterov& op) {
  run_flushing(pool_, op.gradients.rows, row_grain(1),
               [&](Index first, Index last, int /*thread*/) { ops::reference(op, first, last); });
}

void CpuBackend::run(const ops::Orthogonalize& op) {
  ops::orthogonalize_on_host(*this, op);
}

void CpuBackend::run(const ops::RoundWeights& op) {
  auto* weights = op.weights.as<float>();
  auto* errors = op.errors.as<float>();
  std::vector<float> tops(pool_.size());
  pool_.run(op.weights.rows, row_grain(1), [&](Index first, Index last, int thread) {
    float top = tops[thread];
    for (Index i = first; i < last; ++i) top = std::max(top, std::fabs(weights[i] + errors[i]));
    tops[thread] = top;
  });
  const float largest = *std::max_element(tops.begin(), tops.end());
  pool_.run(op.weights.rows, row_grain(1), [&](Index first, Index last, int /*thread*/) {
    for (Index i = first; i < last; ++i) ops::round_weight(largest, op.levels, weights[i], errors[i]);
  });
  if (op.narrow_weights) ops::copy_rows(*this, op.weights, op.narrow_weights);
}

}  // namespace tolka::cpu
