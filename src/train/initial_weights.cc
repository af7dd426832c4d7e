#include "train/initial_weights.h"

#include <cmath>
#include <random>

#include "core/ascii.h"
#include "core/error.h"
#include "corpus/hashing.h"
#include "formats/containers/safetensors_writer.h"
#include "formats/gathered_weights.h"

namespace tolka::train {
namespace {

using Shape = std::vector<Index>;

// The sum of four uniform numbers, scaled to a deviation of 1.
float bell(uint64_t bits) {
  const auto sum =
      static_cast<int>((bits & 0xffff) + (bits >> 16 & 0xffff) + (bits >> 32 & 0xffff) + (bits >> 48));
  return static_cast<float>(sum - 131070) / 37837.2F;
}

// From -1 to 1.
float uniform(uint64_t bits) {
  return static_cast<float>(bits >> 40) * 0x1p-23F - 1;
}

float deviation_of(const model::Config& config, const std::string& name) {
  const bool adds_to_stream =
      config.norm_place == model::NormPlace::kBeforeSublayer && ends_with(name, ".out.weight");
  if (adds_to_stream && config.positions == model::Positions::kRope) return 0;
  return adds_to_stream ? 0.02F / std::sqrt(2 * static_cast<float>(config.decoder.layers)) : 0.02F;
}

// Gains of 1, biases of 0, and the matrices that fill(name, shape, key, values) makes.
template <typename Fill>
model::ParameterSource with_matrices(uint64_t seed, Fill fill) {
  return [seed, fill, values = std::vector<float>()](const std::string& name, const Shape& shape) mutable {
    if (shape.size() == 1) {
      values.assign(shape[0], ends_with(name, ".weight") ? 1 : 0);
    } else {
      uint64_t key = seed;
      for (const char letter : name) key = corpus::mix(key, letter);
      values.resize(shape[0] * shape[1]);
      fill(name, shape, key, values);
    }
    return formats::view_of(values.data(), shape);
  };
}

// By Box and Muller, on elements 8 apart in each block of 16.
std::vector<float> draw_normal(Index count, float deviation, std::mt19937& random) {
  std::vector<float> values(count);
  for (float& value : values) value = static_cast<float>(random() & 0xffffff) * 0x1p-24F;
  for (Index block = 0; block < count; block += 16) {
    for (Index i = block; i < block + 8; ++i) {
      const float radius = std::sqrt(-2 * std::log(1 - values[i] + 1e-12F));
      const auto angle = static_cast<float>(2 * M_PI * values[i + 8]);
      values[i] = radius * std::cos(angle) * deviation;
      values[i + 8] = radius * std::sin(angle) * deviation;
    }
  }
  return values;
}

}  // namespace

model::ParameterSource initial_weights(const model::Config& config, uint64_t seed, int zero_token) {
  return with_matrices(seed, [config, zero_token](const std::string& name, const Shape& shape, uint64_t key,
                                                  std::vector<float>& values) {
    const float deviation = deviation_of(config, name);
    for (size_t i = 0; i < values.size(); ++i) values[i] = deviation * bell(corpus::mix(key, i));
    if (zero_token >= 0 && name == "decoder.embedding.weight")
      std::fill_n(&values[zero_token * shape[1]], shape[1], 0.0F);
  });
}

model::ParameterSource initial_factors(uint64_t seed) {
  return with_matrices(
      seed, [](const std::string& name, const Shape& shape, uint64_t key, std::vector<float>& values) {
        const float bound = ends_with(name, ".lora_a") ? 1 / std::sqrt(static_cast<float>(shape[1])) : 0;
        for (size_t i = 0; i < values.size(); ++i) values[i] = bound * uniform(corpus::mix(key, i));
      });
}

model::ParameterSource uniform_weights(const model::Config& config, uint64_t seed, bool scales_by_depth) {
  return with_matrices(seed, [config, scales_by_depth](const std::string& name, const Shape& shape,
                                                       uint64_t key, std::vector<float>& values) {
    const formats::ParameterName parts(name);
    const bool is_recurrent =
        config.recurrent && parts.stack == "decoder" && starts_with(parts.part, "self.");
    const int depth = scales_by_depth && parts.layer >= 0 && !is_recurrent ? parts.layer + 1 : 1;
    const Index fan = parts.layer >= 0 ? shape[0] + shape[1] : 2 * shape[1];
    const float bound = std::sqrt(6 / static_cast<float>(fan * depth));
    for (size_t i = 0; i < values.size(); ++i) values[i] = bound * uniform(corpus::mix(key, i));
  });
}

model::ParameterSource twister_weights(const model::Config& config, uint32_t seed) {
  require(config.width % 16 == 0, "the width is {}, but must be a multiple of 16", config.width);
  std::mt19937 random(seed);
  StoredTensors matrices;
  // They are listed in the order in which llm.c draws them.
  for (const auto& [name, shape] : model::list_parameters(config)) {
    if (shape.size() == 2)
      matrices[name] =
          StoredTensor::of(draw_normal(shape[0] * shape[1], deviation_of(config, name), random), shape);
  }
  return [matrices, vectors = initial_weights(config, seed, ops::kNone)](const std::string& name,
                                                                         const Shape& shape) {
    return shape.size() == 2 ? matrices.at(name) : vectors(name, shape);
  };
}

}  // namespace tolka::train
