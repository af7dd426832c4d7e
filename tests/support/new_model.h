#pragma once

#include <deque>
#include <random>

#include "formats/containers/safetensors_writer.h"
#include "formats/from_scratch.h"

namespace tolka::testing {

// A small model with random weights, as training starts one. It lacks its text side.
inline formats::StoredModel new_random_model(bool translates) {
  formats::StoredModel model;
  model::Config& config = model.config;
  config.width = 24;
  config.decoder = {2, 3, 3, 8, 40, 0};
  config.max_positions = 48;
  if (translates) {
    config.encoder = config.decoder;
    config.embedding_scale = std::sqrt(24.0F);
    config.output_bias = true;
  } else {
    config.norm_place = model::NormPlace::kBeforeSublayer;
    config.positions = model::Positions::kLearned;
    config.activation = ops::Activation::kGeluTanh;
  }
  model.parameters = [kept = std::make_shared<std::deque<std::vector<float>>>()](
                         const std::string& name, const std::vector<Index>& shape) {
    std::mt19937 random(kept->size());
    std::normal_distribution<float> normal(name.find("norm.weight") == std::string::npos ? 0 : 1, 0.3F);
    std::vector<float>& values = kept->emplace_back(shape[0] * (shape.size() == 2 ? shape[1] : 1));
    for (float& value : values) value = normal(random);
    return formats::view_of(values.data(), shape);
  };
  return model;
}

}  // namespace tolka::testing
