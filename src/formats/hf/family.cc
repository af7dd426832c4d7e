#include "formats/hf/family.h"

namespace tolka::formats::hf {

ops::Activation activation_named(const std::string& name, const Settings& config, const std::string& key) {
  if (name == "relu") return ops::Activation::kRelu;
  if (name == "gelu") return ops::Activation::kGelu;
  if (name == "gelu_new" || name == "gelu_pytorch_tanh") return ops::Activation::kGeluTanh;
  if (name == "swish" || name == "silu") return ops::Activation::kSwish;
  config.refuse(key, "only relu, gelu, gelu_new, gelu_pytorch_tanh, swish and silu are supported");
}

}  // namespace tolka::formats::hf
