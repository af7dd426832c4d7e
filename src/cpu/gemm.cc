#include "cpu/gemm.h"

#include <utility>

#include "cpu/blocks/weights.h"
#include "cpu/simd/kernels.h"

namespace tolka::cpu {
namespace {

constexpr Index kMaxBlockRows = 144;  // Their inputs and sums stay in L2.
constexpr Index kRowMultiple = 6;     // The kernels' tile height.
constexpr Index kTaskWork = 1 << 20;  // Multiply-adds.

// Threads that share the rows keep their activations to themselves, but each reads all the weights. That
// takes enough rows to repay, and more of them in a wider model. The bound fits widths of 256 to 768.
bool shares_by_rows(Index rows, const ops::Weights& weights, int threads) {
  return threads > 1 && rows / threads >= std::max<Index>(32, std::min(weights.inputs, weights.outputs) / 12);
}

}  // namespace

Gemm::Gemm(CpuBackend& backend, const Tensor& input, const ops::Weights& weights,
           const ops::Prologue& prologue, Index strips_per_group)
    : backend_(backend),
      weights_(weights),
      rows_(input),
      groups_(ceil_div(weights.outputs, strips_per_group * kStrip)),
      by_rows_(shares_by_rows(input.rows, weights, backend.pool().size())) {
  const int threads = backend.pool().size();
  const Index least_blocks = ceil_div(input.rows, kMaxBlockRows);
  const Index blocks = by_rows_ ? round_up(least_blocks, threads)
                                : std::max(least_blocks, ceil_div(Index{2} * threads, groups_));
  block_rows_ = round_up(ceil_div(std::max<Index>(input.rows, 1), blocks), kRowMultiple);
  blocks_ = ceil_div(input.rows, block_rows_);
  grain_ = backend.pool().grain_for(
      blocks_ * groups_, ceil_div(kTaskWork, block_rows_ * strips_per_group * kStrip * weights.inputs));
  // Of one size for all GEMMs, so that a thread's sums keep their address and stay in its cache.
  sums_ = backend.temporary(threads, kMaxBlockRows * kStrip, DType::kInt32);
  switch (weights.format.quantization) {
    case ops::Quantization::kFloat8Rows: fail("a CPU has no fp8");
    case ops::Quantization::kInt8Rows: quantize(input, prologue); break;
    case ops::Quantization::kNone:
      if (!weights.blocks.empty()) {
        quantize(input, prologue);
        break;
      }
      if (prologue.norm == nullptr) break;
      rows_ = prologue.normalized ? prologue.normalized
                                  : backend.temporary(input.rows, input.cols, DType::kFloat32);
      backend.run(ops::Normalize{input, prologue.norm, rows_});
  }
}

void Gemm::quantize(const Tensor& input, const ops::Prologue& prologue) {
  const bool by_groups = !weights_.blocks.empty();
  const Index depth = by_groups ? weights_.inputs : weights_.matrix.cols;
  rows_ = backend_.temporary(input.rows, by_groups ? block_row_bytes(depth) : quantized_row_bytes(depth),
                             DType::kInt8);
  scales_ = backend_.temporary(input.rows, 1, DType::kFloat32);
  const Tensor scratch = backend_.temporary(backend_.pool().size(), depth, DType::kFloat32);
  const std::vector<int>& outliers = weights_.outlier_channels;
  const std::vector<float>& input_scales = weights_.input_scales;
  if (!outliers.empty()) {
    outlier_rows_ = backend_.temporary(input.rows, weights_.outlier_matrix.cols, DType::kFloat32);
    outlier_sums_ = backend_.temporary(sums_.rows, sums_.cols, DType::kFloat32);
  }
  backend_.pool().run(input.rows, row_grain(depth), [&](Index first, Index last, int thread) {
    auto* padded = scratch.row<float>(thread);
    for (Index row = first; row < last; ++row) {
      auto* values = input.row<float>(row);
      if (prologue.norm != nullptr) {
        float* normalized = prologue.normalized ? prologue.normalized.row<float>(row) : padded;
        simd::normalize_row(values, input.cols, *prologue.norm, normalized);
        values = normalized;
      }
      if (by_groups) {
        simd::quantize_groups(values, depth, rows_.row<int8_t>(row));
        continue;
      }
      if (depth > input.cols || !outliers.empty() || !input_scales.empty()) {
        std::memmove(padded, values, input.cols * sizeof(float));
        std::fill(padded + input.cols, padded + depth, 0.0F);
        values = padded;
      }
      for (size_t i = 0; i < input_scales.size(); ++i) values[i] *= input_scales[i];
      for (size_t i = 0; i < outliers.size(); ++i)
        outlier_rows_.row<float>(row)[i] = std::exchange(values[outliers[i]], 0.0F);
      scales_.as<float>()[row] =
          backend_.int8().quantize(values, depth, kActivationLimits, rows_.row<int8_t>(row));
    }
  });
}

void Gemm::compute(const Tile& tile, Index strip, ops::Activation activation, const Tensor& residual,
                   float* output, Index output_stride) const {
  const Index column = strip * kStrip;
  const Tensor& matrix = weights_.matrix;
  simd::StripEpilogue epilogue{};
  if (weights_.format.quantization == ops::Quantization::kInt8Rows) {
    const Int8Gemm gemm{rows_.row<int8_t>(tile.first_row),
                        rows_.stride,
                        tile.rows,
                        matrix.cols,
                        matrix.row<uint8_t>(weights_.chosen ? 0 : column),
                        sums_.row<int32_t>(tile.thread)};
    if (weights_.chosen) {
      backend_.int8().multiply_chosen(gemm, weights_.chosen.as<int>() + column);
    } else {
      backend_.int8().multiply(gemm);
    }
    epilogue.row_scales = scales_.as<float>() + tile.first_row;
    epilogue.column_scales = weights_.scales.as<float>() + column;
  } else if (!weights_.blocks.empty()) {
    const ops::BlockPart& part = part_with(weights_, column);
    backend_.int8().multiply_blocks({rows_.row<int8_t>(tile.first_row), tile.rows, weights_.inputs,
                                     part.format, part.bytes.row<uint8_t>(column - part.first_output),
                                     sums_.row<float>(tile.thread)});
  } else if (!weights_.parts.empty()) {
    for_each_part(weights_, column, kStrip, [&](const Tensor& part, Index offset) {
      simd::multiply(simd::StoredGemm{rows_.row<float>(tile.first_row), rows_.stride, tile.rows, part.cols,
                                      part.dtype, part.data, part.stride, part.rows,
                                      sums_.row<float>(tile.thread) + offset});
    });
  } else {
    simd::multiply({rows_.row<float>(tile.first_row), rows_.stride, tile.rows, matrix.cols,
                    matrix.row<float>(column), sums_.row<float>(tile.thread)});
  }
  epilogue.sums = sums_.row(tile.thread);
  epilogue.bias = weights_.bias.as<float>() + column;
  epilogue.activation = activation;
  epilogue.residual = residual ? residual.row<float>(tile.first_row) + column : nullptr;
  epilogue.residual_stride = residual.stride;
  if (outlier_rows_) {
    auto* sums = outlier_sums_.row<float>(tile.thread);
    simd::multiply({outlier_rows_.row<float>(tile.first_row), outlier_rows_.stride, tile.rows,
                    outlier_rows_.cols, weights_.outlier_matrix.row<float>(column), sums});
    epilogue.residual = sums;
    epilogue.residual_stride = kStrip;
  }
  epilogue.output = output;
  epilogue.output_stride = output_stride;
  epilogue.rows = tile.rows;
  epilogue.columns = std::min(kStrip, weights_.outputs - column);
  simd::finish_strip(epilogue);
}

}  // namespace tolka::cpu
