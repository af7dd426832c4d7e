// Weights on their way to the GPU, and quantized ones on their way into a large GEMM.

#include <algorithm>
#include <utility>

#include "cuda/backend.h"
#include "ops/copy_rows.h"

namespace tolka::cuda {
namespace {

constexpr Index kThreads = 256;

// The threads that share a row of groups.
Index run_lanes(Index inputs) {
  return 4 * ceil_div(inputs, Index{kRunInputs});
}

bool is_all_blocks(const ops::WeightsSource& source, bool of_float8) {
  return std::all_of(source.matrices.begin(), source.matrices.end(), [&](const StoredTensor& matrix) {
    return matrix.blocks != nullptr && (matrix.blocks->type == BlockType::kF8) == of_float8;
  });
}

QuantizedRowsArguments quantized_rows(const Tensor& values, const ops::Weights& weights, Index first) {
  return {rows_of(values), rows_of(weights.matrix.slice(first, values.rows)),
          weights.scales ? weights.scales.row<float>(first) : nullptr, static_cast<int>(values.rows),
          static_cast<int>(values.cols)};
}

}  // namespace

GroupLayout group_layout(const ops::Weights& weights) {
  GroupLayout layout{0, 32, false};
  for (const ops::BlockPart& part : weights.blocks) {
    layout.bits = std::max(layout.bits, bits_of(part.format->type));
    if (part.format->type == BlockType::kQ6K) layout.group = 16;
    layout.has_offsets |= !is_symmetric(part.format->type);
  }
  return layout;
}

void CudaBackend::store_rows(const Tensor& values, const ops::Weights& weights, Index first_output) {
  constexpr Index kRowsPerBlock = 4;
  if (!weights.format.is_quantized())
    return ops::copy_rows(*this, values, weights.matrix.slice(first_output, values.rows));
  launcher_.launch(kernels::quantize_rows(values.dtype, weights.format.type),
                   {ceil_div(values.rows, kRowsPerBlock), kRowsPerBlock * kWarp},
                   quantized_rows(values, weights, first_output));
}

void CudaBackend::load_blocks(const StoredTensor& stored, const ops::Weights& weights, Index first_output) {
  const BlockFormat& format = *stored.blocks;
  const Index cols = stored.shape[1];
  const Index slab = ceil_div(4 << 20, cols);
  for (Index first = 0; first < stored.shape[0]; first += slab) {
    const Index rows = std::min(slab, stored.shape[0] - first);
    const Tensor blocks = temporary(rows, stored.strides[0], DType::kInt8);
    upload(blocks.data, stored.data + first * blocks.cols, rows * blocks.cols);
    const bool stays = !weights.blocks.empty();
    const Tensor target =
        stays ? weights.matrix.slice(first_output + first, rows) : temporary(rows, cols, DType::kFloat32);
    launcher_.launch(
        stays ? kernels::pack_groups(traits_.activation_type, format.type, group_layout(weights))
              : kernels::decode_blocks(format.type),
        {ceil_div(rows * (stays ? run_lanes(cols) : cols), kThreads), kThreads},
        BlocksArguments{rows_of(blocks), rows_of(target), static_cast<int>(format.weights),
                        static_cast<int>(format.bytes), static_cast<int>(rows), static_cast<int>(cols)});
    if (!stays) store_rows(target, weights, first_output + first);
  }
  if (stored.file) stored.file->release_pages();
}

// The GPU converts, as that is much faster than the host.
void CudaBackend::load_matrix(const StoredTensor& stored, const ops::Weights& weights, Index first_output) {
  if (stored.blocks != nullptr) return load_blocks(stored, weights, first_output);
  const Index cols = stored.shape[1];
  const bool contiguous = !stored.scales && stored.strides[1] == 1 && stored.strides[0] == cols;
  const Index slab = ceil_div(1 << 20, cols);
  std::vector<float> gathered;
  for (Index first = 0; first < stored.shape[0]; first += slab) {
    const Index rows = std::min(slab, stored.shape[0] - first);
    const Tensor raw = temporary(rows, cols, contiguous ? stored.dtype : DType::kFloat32);
    const void* source = stored.data + first * cols * size_of(stored.dtype);
    if (!contiguous) {
      gathered.resize(rows * cols);
      for (Index row = 0; row < rows; ++row) stored.read_row(first + row, gathered.data() + row * cols);
      source = gathered.data();
    }
    upload(raw.data, source, rows * cols * size_of(raw.dtype));
    store_rows(raw, weights, first_output + first);
  }
  if (stored.file) stored.file->release_pages();
}

void CudaBackend::load(const std::vector<ops::WeightsSource>& sources) {
  Index bytes = 0;
  const auto size_of_matrix = [](const Tensor& matrix) {
    return round_up(matrix.rows * matrix.cols * size_of(matrix.dtype), 256);
  };
  for (const ops::WeightsSource& source : sources) {
    ops::Weights& weights = *source.target;
    weights.outputs = source.outputs();
    weights.inputs = source.inputs();
    weights.blocks.clear();
    DType type = source.keeps_format ? traits_.activation_type : weight_type_;
    const bool keeps_small = size_of(type) == 2;
    const bool is_int8 = std::all_of(source.matrices.begin(), source.matrices.end(),
                                     [](const StoredTensor& matrix) { return matrix.dtype == DType::kInt8; });
    // In FP8, a token table alone would cost as much loss as all the layers.
    if (source.is_token_table && type == DType::kFloat8) type = traits_.activation_type;
    if (keeps_small && is_all_blocks(source, /*of_float8=*/false) && has_skinny()) {
      Index first = 0;
      for (const StoredTensor& stored : source.matrices)
        weights.blocks.push_back({stored.blocks, std::exchange(first, first + stored.shape[0]), {}});
    } else if (keeps_small &&
               (is_all_blocks(source, /*of_float8=*/true) || (source.keeps_format && is_int8))) {
      type = DType::kInt8;
    }
    weights.format = ops::weight_format(type);
    const bool is_plain = weights.blocks.empty();
    const Index cols =
        is_plain ? weights.inputs : group_layout(weights).row_bytes(static_cast<int>(weights.inputs));
    weights.matrix = {
        nullptr, nullptr, is_plain ? type : DType::kInt8, round_up(weights.outputs, kOutputMultiple),
        cols,    cols};
    bytes += size_of_matrix(weights.matrix);
  }
  // The driver gives memory in pieces of 2 MB, so one allocation for each matrix would waste much of it.
  const Memory memory = allocate(bytes);
  char* next = static_cast<char*>(memory.get());
  for (const ops::WeightsSource& source : sources) {
    ops::Weights& weights = *source.target;
    const Index rows = weights.matrix.rows;
    weights.matrix.owner = memory;
    weights.matrix.data = std::exchange(next, next + size_of_matrix(weights.matrix));
    if (weights.format.is_quantized())
      weights.scales = zeros(rows, weights.format.scales_per_row, DType::kFloat32);
    Index first = 0;
    for (const StoredTensor& stored : source.matrices) {
      load_matrix(stored, weights, first);
      first += stored.shape[0];
    }
    if (source.biases.empty()) continue;
    weights.bias = constant(source.read_bias(rows));
    weights.narrow_bias = zeros(rows, 1, traits_.activation_type);
    ops::copy_rows(*this, weights.bias, weights.narrow_bias);
  }
  gpu_.wait();  // Kernels read weights without waiting for the kernel before them.
}

void CudaBackend::run(const ops::Dequantize& op) {
  const ops::Weights& weights = *op.weights;
  const DType type = op.output.dtype;
  const Index count = op.output.rows;
  const QuantizedRowsArguments arguments = quantized_rows(op.output, weights, op.first_output);
  if (!weights.blocks.empty()) {
    return launcher_.launch(kernels::expand_groups(type, group_layout(weights)),
                            {ceil_div(count * run_lanes(weights.inputs), kThreads), kThreads}, arguments);
  }
  if (!weights.format.is_quantized())
    return run(ops::CopyRows{weights.matrix.slice(op.first_output, count), op.output, {}});
  const int pack = pack_size(type, weights.inputs);
  launcher_.launch(kernels::dequantize_rows(type, weights.format.type, pack),
                   {ceil_div(count * weights.inputs / pack, kThreads), kThreads}, arguments);
}

// A slab at a time, which the GEMM then finds in L2.
void CudaBackend::dequantize_and_multiply(const ops::Gemm& whole, const ops::Weights& weights) {
  constexpr Index kSlabBytes = 32 << 20;
  const DType type = traits_.activation_type;
  const Index slab = round_up(ceil_div(kSlabBytes, weights.inputs * size_of(type)), 128);
  for (Index first = 0; first < whole.output.cols; first += slab) {
    const Index count = std::min(slab, whole.output.cols - first);
    const Tensor values = temporary(count, weights.inputs, type);
    run(ops::Dequantize{&weights, first, values});
    ops::Gemm part = whole;
    part.right = {values};
    part.output = whole.output.columns(first, count);
    if (whole.addend) part.addend = whole.addend.columns(first, count);
    if (whole.bias) {
      part.bias = whole.bias.slice(first, count);
      part.narrow_bias = whole.narrow_bias.slice(first, count);
    }
    run(part);
  }
}

}  // namespace tolka::cuda
