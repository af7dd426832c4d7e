#pragma once

#include <map>

#include "model/transformer.h"
#include "support/backends.h"

namespace tolka::testing {

// Post-norm with sinusoids, as MarianMT has it.
inline model::Config marian_config(int vocabulary = 53) {
  model::Config config;
  config.width = 48;
  config.encoder = {2, 3, 3, 16, 72, vocabulary};
  config.decoder = config.encoder;
  config.max_positions = 40;
  config.activation = ops::Activation::kSwish;
  config.embedding_scale = 4;
  config.output_bias = true;
  return config;
}

// Pre-norm with a relative bias and a gate, as T5 has it, and with grouped heads.
inline model::Config t5_config(int vocabulary = 53) {
  model::Config config = marian_config(vocabulary);
  config.encoder = {1, 4, 2, 8, 56, vocabulary};
  config.decoder = {2, 4, 2, 8, 56, vocabulary};
  config.norm = ops::NormKind::kRms;
  config.norm_place = model::NormPlace::kBeforeSublayer;
  config.activation = ops::Activation::kGeluTanh;
  config.gated = true;
  config.biases = config.output_bias = config.tie_output = false;
  config.positions = model::Positions::kRelativeBias;
  config.relative_buckets = 8;
  config.relative_reach = 12;
  return config;
}

// The same seed gives the same parameters on every back end.
inline model::ParameterSource random_parameters(unsigned seed) {
  return [seed, kept = std::make_shared<std::map<std::string, Matrix>>()](const std::string& name,
                                                                          const std::vector<Index>& shape) {
    std::vector<unsigned> words(name.begin(), name.end());
    words.push_back(seed);
    std::seed_seq sequence(words.begin(), words.end());
    std::mt19937 random(sequence);
    Matrix& matrix = (*kept)[name];
    if (shape.size() == 2) {
      matrix = random_matrix(shape[0], shape[1], 1 / std::sqrt(static_cast<float>(shape[1])), random);
      return matrix.stored();
    }
    matrix = random_matrix(1, shape[0], 0.125F, random);
    if (name.find("norm.weight") != std::string::npos) {
      for (float& gain : matrix.values) gain += 1;
    }
    return matrix.stored_as_vector();
  };
}

}  // namespace tolka::testing
