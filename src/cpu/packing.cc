#include "cpu/packing.h"

#include <algorithm>
#include <cstring>

#include "core/disk_cache.h"
#include "core/error.h"
#include "core/host_memory.h"
#include "cpu/backend.h"
#include "cpu/blocks/weights.h"
#include "cpu/stored_weights.h"

namespace tolka::cpu {
namespace {

using ops::Weights;
using ops::WeightsSource;

constexpr int kLayoutVersion = 1;  // Raise it with any change to the packed bytes.
constexpr Index kCacheBytes = Index{64} << 30;

// Where an output's first weight lies. Its next group of inputs is one cache line on.
char* packed_row(const Tensor& matrix, Index output) {
  return matrix.row<char>(output / kPanel * kPanel) + output % kPanel * 4;
}

// One row of a matrix like `shape`, between places whose groups of four bytes are the given steps apart.
void copy_row(const Tensor& shape, const char* source, Index source_step, char* target, Index target_step) {
  const Index groups = shape.cols * size_of(shape.dtype) / 4;
  for (Index i = 0; i < groups; ++i) std::memcpy(target + i * target_step, source + i * source_step, 4);
}

void put_row(const char* groups, Index step, const Tensor& matrix, Index output) {
  copy_row(matrix, groups, step, packed_row(matrix, output), 4 * kPanel);
}

// Lays the matrices and their scales out one after another in `memory`, and returns the bytes that they take.
// With no memory it only measures.
Index place(const std::vector<WeightsSource>& sources, DType type, const Memory& memory) {
  Index offset = 0;
  const auto next = [&](Index rows, Index cols, DType dtype) {
    Tensor tensor{memory, memory ? static_cast<char*>(memory.get()) + offset : nullptr, dtype, rows, cols,
                  cols};
    offset += rows * cols * size_of(dtype);
    return tensor;
  };
  for (const WeightsSource& source : sources) {
    Weights& weights = *source.target;
    weights.outputs = source.outputs();
    weights.inputs = source.inputs();
    weights.packed = true;
    weights.format = ops::weight_format(type);
    const Index rows = round_up(weights.outputs, kStrip);
    weights.matrix =
        next(rows, weights.format.is_quantized() ? round_up(weights.inputs, kBlock) : weights.inputs, type);
    if (!weights.format.is_quantized()) continue;
    weights.scales = next(rows, weights.format.scales_per_row, DType::kFloat32);
    weights.input_scales = source.smoothing;
    for (float& scale : weights.input_scales) scale = 1 / scale;
    weights.outlier_channels = source.outlier_channels;
    if (!source.outlier_channels.empty())
      weights.outlier_matrix =
          next(rows, static_cast<Index>(source.outlier_channels.size()), DType::kFloat32);
  }
  return offset;
}

void release_pages(const WeightsSource& source) {
  if (const auto& file = source.matrices.front().file) file->release_pages();
}

void pack(CpuBackend& backend, const WeightsSource& source) {
  const Weights& weights = *source.target;
  const Index depth = weights.matrix.cols;
  const Tensor floats = backend.zeros(backend.pool().size(), depth, DType::kFloat32);
  const Tensor integers = backend.zeros(backend.pool().size(), quantized_row_bytes(depth), DType::kInt8);
  const auto pack_row = [&](Index output, int thread) {
    auto* values = floats.row<float>(thread);
    source.read_row(output, values);
    auto* row = integers.row<int8_t>(thread);
    switch (weights.format.quantization) {
      case ops::Quantization::kFloat8Rows: fail("a CPU has no fp8");
      case ops::Quantization::kNone: put_row(floats.row<char>(thread), 4, weights.matrix, output); break;
      case ops::Quantization::kInt8Rows:
        for (size_t i = 0; i < source.smoothing.size(); ++i) values[i] *= source.smoothing[i];
        weights.scales.as<float>()[output] = backend.int8().quantize(values, depth, kWeightLimits, row);
        for (Index i = 0; i < depth; ++i) row[i] = static_cast<int8_t>(pack_weight(row[i]));
        put_row(integers.row<char>(thread), 4, weights.matrix, output);
    }
    for (size_t i = 0; i < weights.outlier_channels.size(); ++i)
      std::memcpy(packed_row(weights.outlier_matrix, output) + i * 4 * kPanel,
                  values + weights.outlier_channels[i], 4);
  };
  // A few megabytes at a time, so that the file never counts toward the process's memory as a whole.
  const Index slab = round_up(ceil_div(1 << 20, depth), kPanel);
  for (Index start = 0; start < weights.outputs; start += slab) {
    const Index rows = std::min(slab, weights.outputs - start);
    backend.pool().run(ceil_div(rows, kPanel), 1, [&](Index first, Index last, int thread) {
      for (Index row = first * kPanel; row < std::min(last * kPanel, rows); ++row)
        pack_row(start + row, thread);
    });
    release_pages(source);
  }
}

struct CacheKey {
  std::string name;
  std::string version;
};

// Packing float32 is hardly slower than reading it, so only int8 is kept.
std::optional<CacheKey> cache_key(const std::vector<WeightsSource>& sources, DType type) {
  if (!ops::weight_format(type).is_quantized()) return std::nullopt;
  CacheKey key{"", fmt::format("{}+{}", kLayoutVersion, kWeightOffset)};
  for (const WeightsSource& source : sources) {
    for (const StoredTensor& matrix : source.matrices) {
      if (!matrix.file) return std::nullopt;
      std::error_code ignored;
      if (key.name.empty()) key.name = std::filesystem::canonical(matrix.file->path(), ignored).string();
      key.version += fmt::format(" {}+{}:{}x{}", matrix.file->identity(),
                                 matrix.data - matrix.file->bytes().data(), matrix.shape[0], matrix.shape[1]);
    }
    for (const int input : source.outlier_channels) key.version += fmt::format(" {}", input);
    for (const float factor : source.smoothing) key.version += fmt::format("*{}", factor);
    key.version += ';';
  }
  return key;
}

}  // namespace

void unpack_row(const Weights& weights, Index output, float* values) {
  if (!weights.blocks.empty()) return unpack_blocks(weights, output, values);
  if (!weights.parts.empty()) {
    return for_each_part(weights, output, 1, [&](const Tensor& row, Index /*offset*/) {
      to_float(row.data, row.dtype, row.cols, values);
    });
  }
  if (!weights.packed) {
    std::copy_n(weights.matrix.row<float>(output), weights.inputs, values);
    return;
  }
  const char* row = packed_row(weights.matrix, output);
  switch (weights.format.quantization) {
    case ops::Quantization::kFloat8Rows: fail("a CPU has no fp8");
    case ops::Quantization::kNone:
      for (Index i = 0; i < weights.inputs; ++i) std::memcpy(values + i, row + i * 4 * kPanel, 4);
      break;
    case ops::Quantization::kInt8Rows:
      const float scale = weights.scales.as<float>()[output];
      for (Index i = 0; i < weights.inputs; ++i)
        values[i] = static_cast<float>(unpack_weight(row[i / 4 * 4 * kPanel + i % 4])) * scale;
      for (size_t i = 0; i < weights.input_scales.size(); ++i) values[i] *= weights.input_scales[i];
  }
}

Tensor CpuBackend::plain_rows(const Tensor& packed) {
  for (const auto& [known, plain] : plain_copies_) {
    if (known.data == packed.data) return plain;
  }
  const Memory memory = allocate_host(packed.rows * packed.cols * size_of(packed.dtype));
  const Tensor plain{memory, memory.get(), packed.dtype, packed.rows, packed.cols, packed.cols};
  for (Index row = 0; row < packed.rows; ++row)
    copy_row(packed, packed_row(packed, row), 4 * kPanel, plain.row<char>(row), 4);
  return plain_copies_.emplace_back(packed, plain).second;
}

// A batch's copies would crowd each other out of the cache, so where there is a kernel for it, all read their
// rows from one matrix.
std::optional<Weights> CpuBackend::gather(const Weights& layer, const std::vector<int>& outputs) {
  Weights part = layer;
  part.outputs = static_cast<Index>(outputs.size());
  const Index rows = round_up(part.outputs, kStrip);
  const bool is_int8 = layer.format.quantization == ops::Quantization::kInt8Rows;
  if (is_int8 && int8_.multiply_chosen != nullptr) part.chosen = temporary(rows, 1, DType::kInt32);
  // A shortlist is for an output layer, which is no stack.
  if (!layer.blocks.empty()) {
    part.blocks = {
        {layer.blocks.front().format, 0, temporary(rows, layer.blocks.front().bytes.cols, DType::kInt8)}};
  } else if (layer.parts.empty()) {
    part.matrix =
        part.chosen ? plain_rows(layer.matrix) : temporary(rows, layer.matrix.cols, layer.matrix.dtype);
  } else {
    part.parts = {temporary(rows, layer.inputs, layer.format.type)};
  }
  part.bias = temporary(rows, 1, DType::kFloat32);
  if (is_int8) part.scales = temporary(rows, 1, DType::kFloat32);
  if (layer.outlier_matrix) part.outlier_matrix = temporary(rows, layer.outlier_matrix.cols, DType::kFloat32);
  pool_.run(rows / kStrip, 1, [&](Index first, Index last, int /*thread*/) {
    for (Index row = first * kStrip; row < last * kStrip; ++row) {
      const int output = outputs[std::min(row, part.outputs - 1)];
      if (part.chosen) {
        part.chosen.as<int>()[row] = output;
      } else if (!layer.blocks.empty()) {
        copy_blocks(layer.blocks.front(), output, part.blocks.front(), row);
      } else if (!layer.parts.empty()) {
        for_each_part(layer, output, 1, [&](const Tensor& stored, Index /*offset*/) {
          std::memcpy(part.parts.front().row(row), stored.data, stored.cols * size_of(stored.dtype));
        });
      } else {
        put_row(packed_row(layer.matrix, output), 4 * kPanel, part.matrix, row);
      }
      if (layer.outlier_matrix)
        put_row(packed_row(layer.outlier_matrix, output), 4 * kPanel, part.outlier_matrix, row);
      part.bias.as<float>()[row] = layer.bias.as<float>()[output];
      if (is_int8) part.scales.as<float>()[row] = layer.scales.as<float>()[output];
    }
  });
  return part;
}

void CpuBackend::load(const std::vector<WeightsSource>& sources) {
  // What such a model leaves out of its blocks, it means to be exact.
  const bool keeps_blocks = std::any_of(sources.begin(), sources.end(), [&](const WeightsSource& source) {
    return (weight_type_ == DType::kInt8 || source.keeps_format) && stays_in_blocks(source);
  });
  const DType type = keeps_blocks ? DType::kFloat32 : weight_type_;
  std::vector<WeightsSource> to_pack;
  std::vector<WeightsSource> to_keep;
  std::vector<WeightsSource> in_blocks;
  Index kept_bytes = 0;
  for (const WeightsSource& source : sources) {
    if (keeps_blocks && stays_in_blocks(source)) {
      in_blocks.push_back(source);
    } else if (type == DType::kFloat32 && stays_as_stored(source)) {
      to_keep.push_back(source);
      kept_bytes += source.outputs() * source.inputs() * size_of(source.matrices.front().dtype);
    } else {
      to_pack.push_back(source);
    }
  }
  const Index bytes = kept_bytes + place(to_pack, type, nullptr) + block_bytes(in_blocks);
  const Index available = available_bytes();
  require(bytes <= available, "not enough memory: the model needs {} MB in {}, but {} MB are available",
          ceil_div(bytes, 1 << 20), keeps_blocks ? "its blocks" : name_of(type), available >> 20);
  for (const WeightsSource& source : to_keep) mapped_bytes_ += keep_as_stored(source);
  load_blocks(pool_, in_blocks);
  load_packed(to_pack, type);
  for (const WeightsSource& source : sources) {
    source.target->bias = constant(source.read_bias(round_up(source.outputs(), kStrip)));
    release_pages(source);
  }
}

void CpuBackend::load_packed(const std::vector<WeightsSource>& sources, DType type) {
  const Index bytes = place(sources, type, nullptr);
  const DiskCache cache("weights", kCacheBytes);
  const std::optional<CacheKey> key = cache_key(sources, type);
  const auto entry = key ? cache.find(key->name, key->version) : std::nullopt;
  if (entry && static_cast<Index>(entry->bytes.size()) == bytes) {
    place(sources, type, Memory(entry->file, const_cast<char*>(entry->bytes.data())));
    mapped_bytes_ += bytes;
  } else {
    const Memory memory = allocate_host(bytes);
    place(sources, type, memory);
    for (const WeightsSource& source : sources) pack(*this, source);
    if (key)
      cache.store(key->name, key->version, {static_cast<char*>(memory.get()), static_cast<size_t>(bytes)});
  }
}

}  // namespace tolka::cpu
