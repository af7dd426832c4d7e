#include "formats/hf/named_weights.h"

#include "core/ascii.h"
#include "core/error.h"
#include "formats/containers/safetensors_writer.h"
#include "formats/hf/shards.h"

namespace tolka::formats::hf {
namespace {

// From [outputs, inputs, taps] to [outputs, taps * inputs].
StoredTensor tap_by_tap(StoredTensor tensor) {
  std::swap(tensor.shape[1], tensor.shape[2]);
  std::swap(tensor.strides[1], tensor.strides[2]);
  const auto bytes = std::make_shared<std::string>();
  for_dense_bytes(tensor, [&](std::string_view part) { bytes->append(part); });
  const Index inputs = tensor.shape[1] * tensor.shape[2];
  return {tensor.dtype, {tensor.shape[0], inputs}, {inputs, 1}, bytes->data(), nullptr, bytes};
}

}  // namespace

NamedWeights::NamedWeights(const Path& file, Family family, Quantization quantization)
    : NamedWeights(file, read_all_weights(file), std::move(family), std::move(quantization)) {}

NamedWeights::NamedWeights(Path file, StoredTensors tensors, Family family, Quantization quantization)
    : file_(std::move(file)),
      family_(std::move(family)),
      quantization_(std::move(quantization)),
      tensors_(std::move(tensors)) {
  for (const auto& [name, tensor] : tensors_) {
    require(!tensor.is_quantized(), "{}: the tensor {} is {}; get the model before it was quantised",
            file_.string(), printable(name), name_of(tensor.dtype));
  }
  const model::Config& config = family_.config;
  for (const auto& [side, layers] :
       {std::pair("encoder", config.encoder.layers), std::pair("decoder", config.decoder.layers)}) {
    if (layers == 0) continue;
    if (const auto* extra = find(fmt::format("{}.{}.self.query.weight", side, layers))) {
      fail(
          "{} has the tensor {}, but config.json gives the {} only {} layers; they are not of the same model",
          file_.string(), extra->first, side, layers);
    }
  }
}

const NamedWeights::Entry* NamedWeights::find_stored(const std::string& stored) const {
  const std::string& prefix = family_.prefix;
  for (const std::string& name :
       {stored, starts_with(stored, prefix) ? stored.substr(prefix.size()) : prefix + stored}) {
    auto found = tensors_.find(name);
    // The first BERT files have TensorFlow's names for a norm's parameters.
    if (const size_t norm = name.rfind("LayerNorm."); found == tensors_.end() && norm != std::string::npos)
      found = tensors_.find(name.substr(0, norm) +
                            (ends_with(name, ".bias") ? "LayerNorm.beta" : "LayerNorm.gamma"));
    if (found == tensors_.end() && ends_with(name, ".weight"))
      found = tensors_.find(name.substr(0, name.rfind('.')) + ".qweight");
    if (found != tensors_.end()) return &*found;
  }
  return nullptr;
}

const NamedWeights::Entry* NamedWeights::find(const std::string& name) const {
  for (const std::string& stored : place_of(family_, name).names) {
    if (const Entry* found = find_stored(stored)) return found;
  }
  return nullptr;
}

const NamedWeights::Entry& NamedWeights::needed(const Entry* entry, const std::string& stored) const {
  if (entry != nullptr) return *entry;
  fail("{} has no floating-point tensor {}, which config.json calls for; they are not of the same model",
       file_.string(), stored);
}

StoredTensor NamedWeights::with_addend(const StoredTensor& table, const std::string& stored,
                                       Index types) const {
  const auto& [name, addend] = needed(find_stored(stored), stored);
  const Index width = table.shape[1];
  require_shape(addend.file->path(), name, addend,
                {std::max(addend.shape.empty() ? 0 : addend.shape[0], types), width});
  const std::vector<float> rows = table.read_all();
  std::vector<float> row(width);
  std::vector<float> values;
  for (Index type = 0; type < types; ++type) {
    addend.read_row(type, row.data());
    for (size_t i = 0; i < rows.size(); ++i) values.push_back(rows[i] + row[i % width]);
  }
  return StoredTensor::of(std::move(values), {types * table.shape[0], width});
}

StoredTensor NamedWeights::operator()(const std::string& name, const std::vector<Index>& shape) const {
  const Placement placement = place_of(family_, name);
  const Layout& layout = placement.layout;
  if (layout.lacks_bias) return StoredTensor::of(std::vector<float>(shape[0]), shape);
  const Entry& found = needed(find(name), placement.names.front());
  const bool is_packed = found.second.dtype == DType::kInt32 || found.second.dtype == DType::kFloat8;
  StoredTensor tensor = is_packed ? unpack_matrix(quantization_, tensors_, found.first) : found.second;
  if (shape.size() == 1 && tensor.shape == std::vector<Index>{1, shape[0]} && !is_packed) {
    tensor.shape = shape;
    tensor.strides = {tensor.strides.back()};
  }
  const Index types = layout.addend.empty() ? 1 : family_.config.token_types;
  const Index rows = shape[0] / types;
  std::vector<Index> whole = shape;
  whole[0] = layout.unused_rows + rows * layout.parts + layout.later_rows;
  // Quantising makes GPT-2's transposed layers plain ones.
  const bool is_transposed = layout.transposed && !is_packed;
  if (is_transposed) std::swap(whole.front(), whole.back());
  if (layout.taps > 0) whole = {shape[0], shape[1] / layout.taps, layout.taps};
  require_shape(found.second.file->path(), found.first, tensor, whole);
  if (layout.taps > 0) return tap_by_tap(tensor);
  if (is_transposed) tensor = transposed(tensor);
  tensor.shape[0] = rows;
  tensor.data += (layout.unused_rows + layout.part * rows) * tensor.strides[0] * size_of(tensor.dtype);
  if (layout.less_one) return plus(tensor, 1);
  return layout.addend.empty() ? tensor : with_addend(tensor, layout.addend, types);
}

bool NamedWeights::differ(const std::string& first, const std::string& second) const {
  if (!has(first) || !has(second)) return false;
  const StoredTensor& a = find(first)->second;
  const StoredTensor& b = find(second)->second;
  if (a.shape != b.shape || a.dtype == DType::kInt32 || b.dtype == DType::kInt32) return true;
  if (a.shape.size() != 2 || a.shape[0] == 0) return false;
  std::vector<float> row_a(a.shape[1]);
  std::vector<float> row_b(a.shape[1]);
  for (Index row = 0; row < a.shape[0] && a.data != b.data; row += ceil_div(a.shape[0], 8)) {
    a.read_row(row, row_a.data());
    b.read_row(row, row_b.data());
    if (row_a != row_b) return true;
  }
  return false;
}

}  // namespace tolka::formats::hf
