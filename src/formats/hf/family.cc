#include "formats/hf/family.h"

#include <algorithm>

#include "core/error.h"

namespace tolka::formats::hf {
namespace {

// The first name of each is the one that is written.
constexpr std::pair<const char*, ops::Activation> kActivations[] = {
    {"relu", ops::Activation::kRelu},         {"gelu", ops::Activation::kGelu},
    {"gelu_new", ops::Activation::kGeluTanh}, {"gelu_pytorch_tanh", ops::Activation::kGeluTanh},
    {"swish", ops::Activation::kSwish},       {"silu", ops::Activation::kSwish}};

}  // namespace

Placement place_of(const Family& family, const std::string& name) {
  if (name == "output.bias") return {{family.output_bias}, {}};
  const size_t dot = name.rfind('.');
  std::string pattern = name.substr(0, dot);
  std::string layer;
  if (const size_t digits = pattern.find_first_of("0123456789"); digits != std::string::npos) {
    layer = pattern.substr(digits, pattern.find('.', digits) - digits);
    pattern.replace(digits, layer.size(), "#");
  }
  const auto rule = std::find_if(family.names.begin(), family.names.end(),
                                 [&](const NameRule& candidate) { return candidate.ours == pattern; });
  require(rule != family.names.end(), "this family of models has no parameter {}", name);
  std::vector<std::string> names = rule->theirs;
  for (std::string& stored : names) {
    if (!layer.empty()) stored.replace(stored.find('#'), 1, layer);
    stored += name.substr(dot);
  }
  return {names, rule->layout};
}

StoredTensor transposed(StoredTensor tensor) {
  std::reverse(tensor.shape.begin(), tensor.shape.end());
  std::reverse(tensor.strides.begin(), tensor.strides.end());
  return tensor;
}

ops::Activation activation_named(const std::string& name, const Settings& config, const std::string& key) {
  for (const auto& [word, activation] : kActivations) {
    if (name == word) return activation;
  }
  config.refuse(key, "only relu, gelu, gelu_new, gelu_pytorch_tanh, swish and silu are supported");
}

const char* name_of(ops::Activation activation) {
  for (const auto& [word, meaning] : kActivations) {
    if (activation == meaning) return word;
  }
  return "linear";
}

void read_heads(const Settings& config, const std::string& key, int width, model::StackConfig& stack) {
  stack.heads = stack.key_heads = config.integer(key, 1, width);
  stack.head_size = width / stack.heads;
  if (width % stack.heads != 0 || stack.head_size < ops::kMinHeadSize ||
      stack.head_size > ops::kMaxHeadSize) {
    config.refuse(key, fmt::format("must divide the width ({}) into heads of {} to {}", width,
                                   ops::kMinHeadSize, ops::kMaxHeadSize));
  }
}

}  // namespace tolka::formats::hf
