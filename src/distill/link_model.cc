#include "distill/link_model.h"

#include <numeric>

namespace tolka::distill {
namespace {

// That a token translates nothing, and is drawn by its share of the corpus.
constexpr float kUnlinked = 0.1F;
// A pair of tokens that has no count is as likely as this many links would make it among chance meetings.
constexpr double kSmoothing = 0.05;

// The chances of the step from one token's link to the next one's. They fall geometrically each way, so a
// pair costs the product of its lengths, and no more.
constexpr float kStay = 0.17F;
constexpr float kNext = 0.42F;
constexpr float kNextDecay = 0.35F;
constexpr float kBack = 0.04F;
constexpr float kBackDecay = 0.65F;
constexpr float kAnywhere = 0.07F;

// Moves each of `count` places' weight by a jump. A `direction` of -1 gives the transpose.
void jump(const float* weights, Index count, int direction, float* result) {
  const float anywhere =
      kAnywhere * std::accumulate(weights, weights + count, 0.0F) / static_cast<float>(count);
  for (Index i = 0; i < count; ++i) result[i] = kStay * weights[i] + anywhere;
  const auto sweep = [&](int step, float chance, float decay) {
    float carried = 0;
    for (Index i = step > 0 ? 0 : count - 1; i >= 0 && i < count; i += step) {
      result[i] += chance * carried;
      // A constant keeps the numbers normal.
      carried = carried * decay + weights[i] + 1e-20F;
    }
  };
  sweep(direction, kNext, kNextDecay);
  sweep(-direction, kBack, kBackDecay);
}

void normalize(float* values, Index count) {
  const float factor = 1 / std::accumulate(values, values + count, 0.0F);
  for (Index i = 0; i < count; ++i) values[i] *= factor;
}

// What the other tokens say of where each token's link lies: [tokens, places], by the forward-backward sums.
std::vector<float> by_order(const std::vector<float>& fits, Index tokens, Index places) {
  std::vector<float> result(fits.size(), 1);
  std::vector<float> weights(places);
  std::vector<float> moved(places);
  for (const int direction : {1, -1}) {
    std::fill(weights.begin(), weights.end(), 0.0F);
    (direction > 0 ? weights.front() : weights.back()) = 1;
    for (Index token = direction > 0 ? 0 : tokens - 1; token >= 0 && token < tokens; token += direction) {
      jump(weights.data(), places, direction, moved.data());
      // The first jump starts just outside the line, so the end is the likeliest place.
      if (token == (direction > 0 ? 0 : tokens - 1)) (direction > 0 ? moved.front() : moved.back()) += 1;
      for (Index i = 0; i < places; ++i) {
        result[token * places + i] *= moved[i];
        weights[i] = moved[i] * fits[token * places + i];
      }
      normalize(weights.data(), places);
    }
  }
  return result;
}

// `odds` is [tokens, places]: how much likelier each place makes the token than its share of the corpus does.
std::vector<float> chances_of(const std::vector<float>& odds, Index tokens, Index places,
                              bool follows_order) {
  std::vector<float> fits = odds;
  for (float& fit : fits) fit += kUnlinked;
  std::vector<float> chances =
      follows_order ? by_order(fits, tokens, places) : std::vector<float>(fits.size(), 1);
  for (size_t i = 0; i < chances.size(); ++i) chances[i] *= fits[i];
  for (Index token = 0; token < tokens; ++token) normalize(&chances[token * places], places);
  for (size_t i = 0; i < chances.size(); ++i) chances[i] *= odds[i] / fits[i];
  return chances;
}

}  // namespace

LinkChances LinkModel::operator()(const std::vector<int>& source, const std::vector<int>& target) const {
  const auto sources = static_cast<Index>(source.size());
  const auto targets = static_cast<Index>(target.size());
  std::vector<float> target_odds(sources * targets, 1);
  std::vector<float> source_odds(sources * targets, 1);
  // What was forgotten is spread over all tokens by their shares.
  const auto odds = [](double count, const LinkCounts::Total& total, double share) {
    return static_cast<float>((count / share + total.forgotten + kSmoothing) / (total.all + kSmoothing));
  };
  for (Index i = 0; counts != nullptr && i < sources; ++i) {
    for (Index j = 0; j < targets; ++j) {
      const double count = counts->count(source[i], target[j]);
      target_odds[j * sources + i] = odds(count, counts->of_source(source[i]), target_shares[target[j]]);
      source_odds[i * targets + j] = odds(count, counts->of_target(target[j]), source_shares[source[i]]);
    }
  }
  LinkChances chances{{}, chances_of(source_odds, sources, targets, follows_order)};
  const std::vector<float> turned = chances_of(target_odds, targets, sources, follows_order);
  chances.of_targets.reserve(turned.size());
  for (Index i = 0; i < sources; ++i) {
    for (Index j = 0; j < targets; ++j) chances.of_targets.push_back(turned[j * sources + i]);
  }
  return chances;
}

}  // namespace tolka::distill
