// Random parameters that can be loaded on any back end.
#pragma once

#include <cmath>

#include "ops/norm.h"
#include "support/backends.h"

namespace tolka::testing {

struct RandomWeights {
  RandomWeights(Index outputs, Index inputs, bool has_bias, std::mt19937& random)
      : matrix(random_matrix(outputs, inputs, 1 / std::sqrt(static_cast<float>(inputs)), random)),
        bias(random_matrix(has_bias ? 1 : 0, outputs, 0.5F, random)) {}

  ops::Weights load(ops::Backend& backend, std::vector<int> outlier_channels = {},
                    std::vector<float> smoothing = {}) const {
    ops::Weights weights;
    ops::WeightsSource source{
        {matrix.stored()}, {}, &weights, std::move(outlier_channels), std::move(smoothing)};
    if (bias.rows > 0) source.biases = {bias.stored_as_vector()};
    backend.load({source});
    return weights;
  }

  Matrix matrix;
  Matrix bias;
};

struct RandomNorm {
  RandomNorm(ops::NormKind kind, Index width, std::mt19937& random)
      : kind(kind),
        gain(random_matrix(width, 1, 0.125F, random)),
        bias(random_matrix(width, 1, 0.125F, random)) {
    for (float& value : gain.values) value += 1;
  }

  ops::Norm load(ops::Backend& backend) const {
    const bool layer = kind == ops::NormKind::kLayer;
    return {kind, put(backend, gain), layer ? put(backend, bias) : Tensor(), 1e-5F, layer ? 1 : 0.75F};
  }

  ops::NormKind kind;
  Matrix gain;
  Matrix bias;
};

}  // namespace tolka::testing
