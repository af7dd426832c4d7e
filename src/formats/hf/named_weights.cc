#include "formats/hf/named_weights.h"

#include "core/error.h"
#include "formats/weights_file.h"

namespace tolka::formats::hf {

NamedWeights::NamedWeights(const Path& file, Family family)
    : file_(file), family_(std::move(family)), tensors_(read_weights(file)) {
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

const StoredTensors::value_type* NamedWeights::find(const std::string& name) const {
  const std::string& prefix = family_.optional_prefix;
  for (const std::string& stored : place_of(family_, name).names) {
    if (const auto found = tensors_.find(stored); found != tensors_.end()) return &*found;
    if (stored.rfind(prefix, 0) != 0) continue;
    if (const auto found = tensors_.find(stored.substr(prefix.size())); found != tensors_.end())
      return &*found;
  }
  return nullptr;
}

StoredTensor NamedWeights::operator()(const std::string& name, const std::vector<Index>& shape) const {
  const Placement placement = place_of(family_, name);
  const auto* found = find(name);
  if (found == nullptr) {
    fail("{} has no floating-point tensor {}, which config.json calls for; they are not of the same model",
         file_.string(), placement.names.front());
  }
  StoredTensor tensor = found->second;
  if (shape.size() == 1 && tensor.shape == std::vector<Index>{1, shape[0]}) {
    tensor.shape = shape;
    tensor.strides = {tensor.strides.back()};
  }
  const Layout& layout = placement.layout;
  std::vector<Index> whole = shape;
  whole[0] *= layout.parts;
  if (layout.transposed) std::swap(whole.front(), whole.back());
  require_shape(file_, found->first, tensor, whole);
  if (layout.transposed) tensor = transposed(tensor);
  tensor.shape = shape;
  tensor.data += layout.part * shape[0] * tensor.strides[0] * size_of(tensor.dtype);
  return tensor;
}

bool NamedWeights::differ(const std::string& first, const std::string& second) const {
  if (!has(first) || !has(second)) return false;
  const StoredTensor& a = find(first)->second;
  const StoredTensor& b = find(second)->second;
  if (a.shape != b.shape) return true;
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
