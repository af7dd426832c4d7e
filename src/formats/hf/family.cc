#include "formats/hf/family.h"

#include <algorithm>

#include "core/error.h"
#include "formats/hf/quantized_weights.h"

namespace tolka::formats::hf {
namespace {

// The first name of each is the one that is written.
constexpr std::pair<const char*, ops::Activation> kActivations[] = {
    {"relu", ops::Activation::kRelu},         {"gelu", ops::Activation::kGelu},
    {"gelu_new", ops::Activation::kGeluTanh}, {"gelu_pytorch_tanh", ops::Activation::kGeluTanh},
    {"silu", ops::Activation::kSwish},        {"swish", ops::Activation::kSwish}};

const FamilyFormat* const kFamilies[] = {
    &kBart,    &kBert,  &kCamembert, &kDistilBert, &kGemma2, &kGemma3,  &kGemma3Text, &kGemma,     &kGpt2,
    &kHunyuan, &kLlama, &kM2m100,    &kMarian,     &kMbart,  &kMistral, &kMpnet,      &kMt5,       &kPegasus,
    &kPhi3,    &kQwen2, &kQwen3,     &kRoberta,    &kT5,     &kUmt5,    &kWhisper,    &kXlmRoberta};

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
  Layout layout = rule->layout;
  if (name.substr(dot) == ".bias") {
    layout = {layout.transposed, layout.part, layout.parts, 0, 0, layout.lacks_bias};
  } else {
    layout.lacks_bias = false;
  }
  return {names, layout};
}

Layout without_bias() {
  Layout layout;
  layout.lacks_bias = true;
  return layout;
}

Layout after_rows(int unused_rows) {
  Layout layout;
  layout.unused_rows = unused_rows;
  return layout;
}

StoredTensor plus(const StoredTensor& tensor, float addend) {
  std::vector<float> values = tensor.read_all();
  for (float& value : values) value += addend;
  return StoredTensor::of(std::move(values), tensor.shape);
}

StoredTensor transposed(StoredTensor tensor) {
  std::reverse(tensor.shape.begin(), tensor.shape.end());
  std::reverse(tensor.strides.begin(), tensor.strides.end());
  return tensor;
}

const FamilyFormat& family_of(const Settings& config) {
  const std::string type = config.text("model_type");
  std::string known;
  for (const FamilyFormat* family : kFamilies) {
    known.append(known.empty() ? "" : ", ").append(family->model_type);
    if (type != family->model_type) continue;
    read_quantization(config);
    require_values(config, {{"pruned_heads", nlohmann::json::object()}});
    if (!config.flag("is_causal", true)) config.refuse("is_causal", "only true is supported");
    return *family;
  }
  config.refuse("model_type", "only these are supported: " + known);
}

ops::Activation activation_named(const std::string& name, const Settings& config, const std::string& key) {
  for (const auto& [word, activation] : kActivations) {
    if (name == word) return activation;
  }
  config.refuse(key, "only relu, gelu, gelu_new, gelu_pytorch_tanh, swish and silu are supported");
}

ops::Activation read_activation(const Settings& config, const std::string& key, const std::string& fallback) {
  return activation_named(config.text(key, fallback), config, key);
}

const char* name_of(ops::Activation activation) {
  for (const auto& [word, meaning] : kActivations) {
    if (activation == meaning) return word;
  }
  return "linear";
}

void read_heads(const Settings& config, const std::string& key, int width, model::StackConfig& stack) {
  stack.heads = stack.kv_heads = config.integer(key, 1, width);
  stack.head_size = width / stack.heads;
  if (width % stack.heads != 0 || stack.head_size < ops::kMinHeadSize ||
      stack.head_size > ops::kMaxHeadSize) {
    config.refuse(key, fmt::format("must divide the width ({}) into heads of {} to {}", width,
                                   ops::kMinHeadSize, ops::kMaxHeadSize));
  }
}

void require_values(const Settings& config,
                    std::initializer_list<std::pair<const char*, nlohmann::json>> keys) {
  for (const auto& [key, value] : keys) {
    if (config.has(key) && config.values()[key] != value)
      config.refuse(key, fmt::format("only {} is supported", value.dump()));
  }
}

}  // namespace tolka::formats::hf
