#include "api/pooling.h"

#include <algorithm>
#include <cmath>
#include <numeric>

#include "core/error.h"

namespace tolka::api {
namespace {

// Every pooling but the maximum is a weighted sum.
double weight_of(formats::Pooling pooling, Index token, Index tokens) {
  const auto count = static_cast<double>(tokens);
  switch (pooling) {
    case formats::Pooling::kFirst: return token == 0 ? 1 : 0;
    case formats::Pooling::kLast: return token == tokens - 1 ? 1 : 0;
    case formats::Pooling::kSumOverRoot: return 1 / std::sqrt(count);
    case formats::Pooling::kWeightedMean: return 2 * static_cast<double>(token + 1) / (count * (count + 1));
    default: return 1 / count;
  }
}

void pool_once(const std::vector<float>& states, Index width, formats::Pooling pooling, double* pooled) {
  const Index tokens = static_cast<Index>(states.size()) / width;
  for (Index token = 0; token < tokens; ++token) {
    const float* state = states.data() + token * width;
    if (pooling == formats::Pooling::kMax) {
      for (Index i = 0; i < width; ++i)
        pooled[i] = token == 0 ? state[i] : std::max<double>(pooled[i], state[i]);
    } else if (const double weight = weight_of(pooling, token, tokens); weight != 0) {
      for (Index i = 0; i < width; ++i) pooled[i] += weight * state[i];
    }
  }
}

}  // namespace

std::vector<formats::Pooling> choose_poolings(const std::string& name, const formats::EmbeddingRules& rules,
                                              Pooling wanted) {
  switch (wanted) {
    case Pooling::kCls: return {formats::Pooling::kFirst};
    case Pooling::kMean: return {formats::Pooling::kMean};
    case Pooling::kMax: return {formats::Pooling::kMax};
    case Pooling::kLast: return {formats::Pooling::kLast};
    case Pooling::kAuto: break;
  }
  constexpr const char* kAdvice = "give --pooling cls, mean, max or last (in C++ and Python, `pooling`)";
  require<OptionError>(rules.head.empty(),
                       "{} is a reranker or classifier ({}), not an embedding model; for vectors from its "
                       "encoder without its head, {}",
                       name, printable(rules.head), kAdvice);
  require<OptionError>(!rules.poolings.empty(),
                       "the files of {} do not say how to pool its tokens; see its model card, and {}", name,
                       kAdvice);
  return rules.poolings;
}

std::vector<float> pool(const std::vector<float>& states, Index width, const formats::EmbeddingRules& rules) {
  std::vector<double> pooled(rules.poolings.size() * width);
  for (size_t i = 0; i < rules.poolings.size(); ++i)
    pool_once(states, width, rules.poolings[i], pooled.data() + i * width);
  if (rules.normalize) {
    const double length = std::sqrt(std::inner_product(pooled.begin(), pooled.end(), pooled.begin(), 0.0));
    for (double& value : pooled) value /= length > 0 ? length : 1;
  }
  return {pooled.begin(), pooled.end()};
}

}  // namespace tolka::api
