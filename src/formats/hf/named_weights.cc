#include "formats/hf/named_weights.h"

#include <algorithm>

#include "core/error.h"
#include "formats/weights_file.h"

namespace tolka::formats::hf {

NamedWeights::NamedWeights(const Path& file, Family family)
    : file_(file), family_(std::move(family)), tensors_(read_weights(file)) {
  const model::Config& config = family_.config;
  for (const auto& [side, layers] :
       {std::pair("encoder", config.encoder.layers), std::pair("decoder", config.decoder.layers)}) {
    if (const auto* extra = find(fmt::format("{}.{}.self.query.weight", side, layers))) {
      fail(
          "{} has the tensor {}, but config.json gives the {} only {} layers; they are not of the same model",
          file_.string(), extra->first, side, layers);
    }
  }
}

std::vector<std::string> NamedWeights::stored_names(const std::string& name) const {
  if (name == "output.bias") return {family_.output_bias};
  const size_t dot = name.rfind('.');
  std::string pattern = name.substr(0, dot);
  std::string layer;
  if (const size_t digits = pattern.find_first_of("0123456789"); digits != std::string::npos) {
    layer = pattern.substr(digits, pattern.find('.', digits) - digits);
    pattern.replace(digits, layer.size(), "#");
  }
  const auto rule = std::find_if(family_.names.begin(), family_.names.end(),
                                 [&](const NameRule& candidate) { return candidate.ours == pattern; });
  require(rule != family_.names.end(), "this family of models has no parameter {}", name);
  std::vector<std::string> names = rule->theirs;
  for (std::string& stored : names) {
    if (!layer.empty()) stored.replace(stored.find('#'), 1, layer);
    stored += name.substr(dot);
  }
  return names;
}

const StoredTensors::value_type* NamedWeights::find(const std::string& name) const {
  for (const std::string& stored : stored_names(name)) {
    if (const auto found = tensors_.find(stored); found != tensors_.end()) return &*found;
  }
  return nullptr;
}

StoredTensor NamedWeights::operator()(const std::string& name, const std::vector<Index>& shape) const {
  const auto* found = find(name);
  if (found == nullptr) {
    fail("{} has no floating-point tensor {}, which config.json calls for; they are not of the same model",
         file_.string(), stored_names(name).front());
  }
  StoredTensor tensor = found->second;
  if (shape.size() == 1 && tensor.shape == std::vector<Index>{1, shape[0]}) {
    tensor.shape = shape;
    tensor.strides = {tensor.strides.back()};
  }
  require_shape(file_, found->first, tensor, shape);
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
