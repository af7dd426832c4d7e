#include "api/classifier.h"

#include <algorithm>
#include <array>
#include <cmath>
#include <numeric>

namespace tolka::api {
namespace {

std::vector<float> linear(const std::vector<float>& x, const std::vector<float>& weights,
                          std::vector<float> y) {
  constexpr size_t kLanes = 16;  // Sums that are apart can be vectorised.
  const size_t whole = x.size() / kLanes * kLanes;
  const float* row = weights.data();
  for (float& output : y) {
    std::array<float, kLanes> sums{};
    for (size_t i = 0; i < whole; i += kLanes) {
      for (size_t j = 0; j < kLanes; ++j) sums[j] += x[i + j] * row[i + j];
    }
    output = std::inner_product(row + whole, row + x.size(), x.data() + whole,
                                std::accumulate(sums.begin(), sums.end(), output));
    row += x.size();
  }
  return y;
}

}  // namespace

Classifier::Classifier(const formats::StoredModel& model) : is_relu_(model.config.classifier_relu) {
  for (const model::Parameter& parameter : model::classifier_parameters(model.config))
    parameters_.push_back(model.parameters(parameter.name, parameter.shape).read_all());
}

std::vector<float> Classifier::logits(const std::vector<float>& state) const {
  std::vector<float> hidden = linear(state, parameters_.at(0), parameters_.at(1));
  for (float& value : hidden) value = is_relu_ ? std::max(value, 0.0F) : std::tanh(value);
  return linear(hidden, parameters_.at(2), parameters_.at(3));
}

}  // namespace tolka::api
