// Weights on their way to the GPU, and quantized ones on their way into a large GEMM.

#include "cuda/backend.h"
#include "ops/copy_rows.h"

namespace tolka::cuda {
namespace {

QuantizedRowsArguments quantized_rows(const Tensor& values, const ops::Weights& weights, Index first) {
  return {rows_of(values), rows_of(weights.matrix.slice(first, values.rows)),
          weights.scales.row<float>(first), static_cast<int>(values.rows), static_cast<int>(values.cols)};
}

}  // namespace

// The GPU converts, as that is much faster than the host.
void CudaBackend::load_matrix(const StoredTensor& stored, const ops::Weights& weights, Index first_output) {
  constexpr Index kRowsPerBlock = 4;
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
    switch (weights.format.quantization) {
      case ops::Quantization::kNone:
        ops::copy_rows(*this, raw, weights.matrix.slice(first_output + first, rows));
        break;
      case ops::Quantization::kInt8Rows:
      case ops::Quantization::kFloat8Rows:
        launcher_.launch(kernels::quantize_rows(raw.dtype, weights.format.type),
                         {ceil_div(rows, kRowsPerBlock), kRowsPerBlock * kWarp},
                         quantized_rows(raw, weights, first_output + first));
    }
  }
  if (stored.file) stored.file->release_pages();
}

void CudaBackend::load(const std::vector<ops::WeightsSource>& sources) {
  // The driver gives memory in pieces of 2 MB, so one allocation for each matrix would waste much of it.
  Index bytes = 0;
  // In FP8, a token table alone would cost as much loss as all the layers.
  const auto type_of = [&](const ops::WeightsSource& source) {
    return source.is_token_table && weight_type_ == DType::kFloat8 ? traits_.activation_type : weight_type_;
  };
  const auto size_of_matrix = [&](const ops::WeightsSource& source) {
    return round_up(round_up(source.outputs(), kOutputMultiple) * source.inputs() * size_of(type_of(source)),
                    256);
  };
  for (const ops::WeightsSource& source : sources) bytes += size_of_matrix(source);
  const Memory memory = allocate(bytes);
  char* next = static_cast<char*>(memory.get());
  for (const ops::WeightsSource& source : sources) {
    ops::Weights& weights = *source.target;
    weights.outputs = source.outputs();
    weights.inputs = source.inputs();
    const Index rows = round_up(weights.outputs, kOutputMultiple);
    weights.format = ops::weight_format(type_of(source));
    weights.matrix = {memory, next, weights.format.type, rows, weights.inputs, weights.inputs};
    next += size_of_matrix(source);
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

// A slab at a time, which the GEMM then finds in L2.
void CudaBackend::dequantize_and_multiply(const ops::Gemm& whole, const ops::Weights& weights) {
  constexpr Index kSlabBytes = 32 << 20;
  constexpr Index kThreads = 256;
  const DType type = traits_.activation_type;
  const Index slab = round_up(ceil_div(kSlabBytes, weights.inputs * size_of(type)), 128);
  const int pack = pack_size(type, weights.inputs);
  for (Index first = 0; first < whole.output.cols; first += slab) {
    const Index count = std::min(slab, whole.output.cols - first);
    const Tensor values = temporary(count, weights.inputs, type);
    launcher_.launch(kernels::dequantize_rows(type, weights.format.type, pack),
                     {ceil_div(count * weights.inputs / pack, kThreads), kThreads},
                     quantized_rows(values, weights, first));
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
