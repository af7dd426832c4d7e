#include "train/initial_weights.h"

#include <cmath>

#include "corpus/hashing.h"
#include "formats/safetensors_writer.h"

namespace tolka::train {
namespace {

bool ends_with(std::string_view text, std::string_view end) {
  return text.size() >= end.size() && text.substr(text.size() - end.size()) == end;
}

// The sum of four uniform numbers, scaled to a deviation of 1.
float bell(uint64_t bits) {
  const auto sum =
      static_cast<int>((bits & 0xffff) + (bits >> 16 & 0xffff) + (bits >> 32 & 0xffff) + (bits >> 48));
  return static_cast<float>(sum - 131070) / 37837.2F;
}

}  // namespace

model::ParameterSource initial_weights(const model::Config& config, uint64_t seed, int zero_token) {
  return [config, seed, zero_token, values = std::vector<float>()](const std::string& name,
                                                                   const std::vector<Index>& shape) mutable {
    if (shape.size() == 1) {
      values.assign(shape[0], ends_with(name, ".weight") ? 1 : 0);
      return formats::view_of(values.data(), shape);
    }
    float deviation = 0.02F;
    if (config.norm_place == model::NormPlace::kBeforeSublayer && ends_with(name, ".out.weight")) {
      deviation /= std::sqrt(2 * static_cast<float>(config.decoder.layers));
    }
    uint64_t key = seed;
    for (const char letter : name) key = corpus::mix(key, letter);
    values.resize(shape[0] * shape[1]);
    for (size_t i = 0; i < values.size(); ++i) values[i] = deviation * bell(corpus::mix(key, i));
    if (zero_token >= 0 && name == "decoder.embedding.weight")
      std::fill_n(&values[zero_token * shape[1]], shape[1], 0.0F);
    return formats::view_of(values.data(), shape);
  };
}

}  // namespace tolka::train
