#include "formats/hf/quantized_weights.h"

#include <algorithm>
#include <cstring>

#include "core/ascii.h"
#include "core/error.h"
#include "formats/containers/weights_file.h"
#include "formats/hf/family.h"

namespace tolka::formats::hf {
namespace {

using Method = Quantization::Method;

constexpr Index kBlock = 32;

// llm-compressor's description, of which only FP8 weights are taken.
void read_compressed_tensors(const Settings& settings, Quantization& quantization) {
  const std::string format = settings.text("format");
  if (format != "float-quantized" && format != "naive-quantized")
    settings.refuse("format",
                    "of compressed-tensors only FP8 is supported; get the model's AWQ, GPTQ or GGUF files");
  require_values(settings, {{"transform_config", nlohmann::json::object()},
                            {"sparsity_config", nlohmann::json::object()}});
  const Settings groups = settings.section("config_groups");
  for (const auto& group : groups.values().items()) {
    const Settings weights = groups.section(group.key()).section("weights");
    require_values(weights,
                   {{"type", "float"}, {"num_bits", 8}, {"symmetric", true}, {"group_size", nullptr}});
    quantization.block = weights.tokens("block_structure", kMaxWidth);
  }
}

class Unpacker {
 public:
  Unpacker(const Quantization& quantization, const StoredTensors& tensors, const std::string& name)
      : rule_(quantization),
        tensors_(tensors),
        layer_(name.substr(0, name.rfind('.') + 1)),
        packed_(tensors.at(name)) {
    require(packed_.shape.size() == 2 && packed_.shape[0] > 0 && packed_.shape[1] > 0,
            "{}: the tensor {} is no matrix", packed_.file->path().string(), printable(name));
  }

  // Activations' scales are left out, since a back end finds its own.
  StoredTensor float8() const {
    const Index outputs = packed_.shape[0];
    const Index inputs = packed_.shape[1];
    const char* name = tensors_.count(layer_ + "weight_scale_inv") > 0 ? "weight_scale_inv" : "weight_scale";
    StoredTensor stored = beside(name, false);
    const bool is_blocked = rule_.block.size() == 2;
    if (stored.shape.empty()) stored.shape = stored.strides = {1};
    const Index scale_rows = is_blocked ? rule_.block[0] : stored.shape[0] == 1 ? outputs : 1;
    const Index scale_cols = is_blocked ? rule_.block[1] : inputs;
    std::vector<Index> shape{ceil_div(outputs, scale_rows), ceil_div(inputs, scale_cols)};
    const Index across = shape[1];
    if (stored.shape.size() == 1 && across == 1) shape.pop_back();
    require_shape(stored.file->path(), layer_ + name, stored, shape);
    const std::vector<float> scales = stored.read_all();
    const auto scale_at = [&](Index row, Index col) {
      return &scales[row / scale_rows * across + col / scale_cols];
    };
    if (inputs % kBlock != 0 || scale_cols % kBlock != 0) {
      std::vector<float> values = packed_.read_all();
      for (Index i = 0; i < outputs * inputs; ++i) values[i] *= *scale_at(i / inputs, i % inputs);
      return StoredTensor::of(std::move(values), packed_.shape);
    }
    return blocks(BlockType::kF8, outputs, inputs, [&](Index row, Index col, char* block) {
      std::memcpy(block, scale_at(row, col), sizeof(float));
      std::memcpy(block + sizeof(float), packed_.data + row * inputs + col, kBlock);
    });
  }

  // weight = scale * (integer - zero point), with those two by group of inputs and by output.
  StoredTensor integers() const {
    const bool is_awq = rule_.method == Method::kAwq;
    const Index per_word = 32 / rule_.bits;
    const Index outputs = packed_.shape[1] * (is_awq ? per_word : 1);
    const Index inputs = packed_.shape[0] * (is_awq ? 1 : per_word);
    const Index size = rule_.group_size > 0 ? rule_.group_size : inputs;
    const Index count = ceil_div(inputs, size);
    const StoredTensor zeros = beside("qzeros", true, {count, ceil_div(outputs, per_word)});
    const StoredTensor stored = beside("scales", false, {count, outputs});
    const std::vector<float> scales = stored.read_all();
    const std::vector<Index> groups = groups_of(inputs, size);
    // AWQ interleaves each eight outputs.
    const auto along_row = [&](const StoredTensor& tensor, Index row, Index col) {
      return field(tensor, row, col / per_word, is_awq ? col % 2 * 4 + col % 8 / 2 : col % per_word);
    };
    const auto integer = [&](Index output, Index input) {
      return is_awq ? along_row(packed_, input, output)
                    : field(packed_, input / per_word, output, input % per_word);
    };
    const auto scale = [&](Index output, Index input) { return scales[groups[input] * outputs + output]; };
    const auto zero = [&](Index output, Index input) {
      return static_cast<float>((along_row(zeros, groups[input], output) + rule_.zero_offset) %
                                (1 << rule_.bits));
    };

    bool fits_blocks = rule_.bits <= 4 && inputs % kBlock == 0 && stored.dtype == DType::kFloat16;
    for (Index i = 0; i < inputs && fits_blocks; ++i) fits_blocks = groups[i] == groups[i - i % kBlock];
    if (fits_blocks) {
      return blocks(BlockType::kQ4Z, outputs, inputs, [&](Index row, Index col, char* block) {
        const float head[] = {scale(row, col), zero(row, col)};
        from_float(head, 2, DType::kFloat16, block);
        for (Index i = 0; i < kBlock / 2; ++i)
          block[4 + i] = static_cast<char>(integer(row, col + i) | integer(row, col + kBlock / 2 + i) << 4);
      });
    }
    const auto bytes = std::make_shared<std::string>(outputs * inputs * size_of(stored.dtype), '\0');
    std::vector<float> values(inputs);
    for (Index row = 0; row < outputs; ++row) {
      for (Index i = 0; i < inputs; ++i)
        values[i] = scale(row, i) * (static_cast<float>(integer(row, i)) - zero(row, i));
      from_float(values.data(), inputs, stored.dtype, &(*bytes)[row * inputs * size_of(stored.dtype)]);
    }
    packed_.file->release_pages();
    return {stored.dtype, {outputs, inputs}, {inputs, 1}, bytes->data(), nullptr, bytes};
  }

 private:
  // `shape` is checked unless it is empty.
  StoredTensor beside(const char* name, bool is_integer, const std::vector<Index>& shape = {}) const {
    const auto found = tensors_.find(layer_ + name);
    require(found != tensors_.end() && (found->second.dtype == DType::kInt32) == is_integer &&
                size_of(found->second.dtype) > 1,
            "{} has no tensor {}{} of the type that its quantization_config calls for",
            packed_.file->path().string(), printable(layer_), name);
    if (!shape.empty()) require_shape(found->second.file->path(), found->first, found->second, shape);
    return found->second;
  }

  static uint32_t word(const StoredTensor& tensor, Index index) {
    uint32_t value = 0;
    std::memcpy(&value, tensor.data + index * sizeof value, sizeof value);
    return value;
  }

  int field(const StoredTensor& tensor, Index row, Index col, Index place) const {
    return static_cast<int>(word(tensor, row * tensor.shape[1] + col) >> (place * rule_.bits) &
                            ((1U << rule_.bits) - 1));
  }

  // With GPTQ's desc_act, a group's inputs are scattered.
  std::vector<Index> groups_of(Index inputs, Index size) const {
    const bool is_listed = tensors_.count(layer_ + "g_idx") > 0;
    const StoredTensor list = is_listed ? beside("g_idx", true, {inputs}) : StoredTensor();
    std::vector<Index> groups(inputs);
    for (Index i = 0; i < inputs; ++i) {
      groups[i] = is_listed ? word(list, i) : i / size;
      require(groups[i] < ceil_div(inputs, size), "{}: {}g_idx names a group that there is not",
              packed_.file->path().string(), printable(layer_));
    }
    return groups;
  }

  // Sixteen rows at a time, since the packed matrix is transposed.
  template <typename Fill>
  StoredTensor blocks(BlockType type, Index outputs, Index inputs, const Fill& fill) const {
    constexpr Index kRows = 16;
    const BlockFormat& format = block_format(type);
    const auto bytes = std::make_shared<std::string>(format.bytes_of(outputs * inputs), '\0');
    for (Index first = 0; first < outputs; first += kRows) {
      for (Index col = 0; col < inputs; col += kBlock) {
        for (Index row = first; row < std::min(first + kRows, outputs); ++row)
          fill(row, col, &(*bytes)[format.bytes_of(row * inputs + col)]);
      }
    }
    packed_.file->release_pages();
    return StoredTensor::in_blocks(format, {outputs, inputs}, bytes->data(), bytes);
  }

  const Quantization& rule_;
  const StoredTensors& tensors_;
  std::string layer_;
  const StoredTensor& packed_;
};

}  // namespace

Quantization read_quantization(const Settings& config) {
  Quantization quantization;
  if (!config.has("quantization_config")) return quantization;
  const Settings settings = config.section("quantization_config");
  const std::string method = lower_case(settings.text("quant_method"));
  if (method == "awq" || method == "gptq") {
    quantization.method = method == "awq" ? Method::kAwq : Method::kGptq;
    quantization.bits = settings.integer("bits", 1, 32, 4);
    quantization.group_size = std::max(settings.integer("group_size", -1, kMaxWidth, 128), 0);
    if (quantization.bits != 4 && (method == "awq" || (quantization.bits != 2 && quantization.bits != 8)))
      settings.refuse("bits", "only 4 is supported, and for GPTQ 2 and 8");
    require_values(settings, {{"zero_point", true},
                              {"pack_dtype", "int32"},
                              {"dynamic", nlohmann::json::object()},
                              {"rotation", nullptr},
                              {"adapter", nullptr}});
    const char* key = settings.has("checkpoint_format")            ? "checkpoint_format"
                      : settings.has("version") && method == "awq" ? "version"
                                                                   : "format";
    const std::string format = lower_case(settings.text(key, method == "awq" ? "gemm" : "gptq"));
    if (method == "awq" ? format != "gemm" : format != "gptq" && format != "gptq_v2")
      settings.refuse(key, "only gemm is supported for AWQ, and gptq and gptq_v2 for GPTQ");
    quantization.zero_offset = format == "gptq" ? 1 : 0;
    return quantization;
  }
  quantization.method = Method::kFloat8;
  if (method == "compressed-tensors") {
    read_compressed_tensors(settings, quantization);
  } else if (method == "fp8" || method == "fbgemm_fp8") {
    require_values(settings, {{"fmt", "e4m3"}});
    quantization.block = settings.tokens("weight_block_size", kMaxWidth);
  } else {
    settings.refuse("quant_method",
                    "quantization_config supports only awq, gptq, fp8, fbgemm_fp8 and compressed-tensors");
  }
  const std::vector<int>& block = quantization.block;
  if (!block.empty() && (block.size() != 2 || block[0] == 0 || block[1] == 0))
    config.refuse("quantization_config", "a block must have two sizes above 0");
  return quantization;
}

StoredTensor unpack_matrix(const Quantization& quantization, const StoredTensors& tensors,
                           const std::string& name) {
  const StoredTensor& packed = tensors.at(name);
  const bool is_float8 = quantization.method == Method::kFloat8;
  require(
      quantization.method != Method::kNone && packed.dtype == (is_float8 ? DType::kFloat8 : DType::kInt32),
      "{}: the tensor {} is {}, which no quantization_config in config.json calls for",
      packed.file->path().string(), printable(name), name_of(packed.dtype));
  const Unpacker unpacker(quantization, tensors, name);
  return is_float8 ? unpacker.float8() : unpacker.integers();
}

}  // namespace tolka::formats::hf
