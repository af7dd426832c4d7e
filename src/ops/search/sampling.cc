#include "ops/search/sampling.h"

#include <algorithm>
#include <cfloat>
#include <cmath>
#include <functional>

namespace tolka::ops {
namespace {

// SplitMix64's output function.
std::uint64_t mix(std::uint64_t bits) {
  bits = (bits ^ (bits >> 30)) * 0xbf58476d1ce4e5b9U;
  bits = (bits ^ (bits >> 27)) * 0x94d049bb133111ebU;
  return bits ^ (bits >> 31);
}

}  // namespace

float uniform_at(std::uint64_t seed, int position) {
  constexpr std::uint64_t kStep = 0x9e3779b97f4a7c15U;
  return static_cast<float>(mix(mix(seed) + kStep * (static_cast<std::uint64_t>(position) + 1)) >> 40) *
         0x1p-24F;
}

int draw_token(const float* logits, int count, const Draw& draw, float* scratch) {
  float largest = -FLT_MAX;
  for (int i = 0; i < count; ++i) largest = std::max(largest, logits[i]);
  float least = -FLT_MAX;  // Of the logits that are kept.
  const auto weight = [&](float logit) {
    return logit >= least ? std::exp((logit - largest) / draw.temperature) : 0.0F;
  };
  const auto total_weight = [&] {
    double total = 0;
    for (int i = 0; i < count; ++i) total += weight(logits[i]);
    return total;
  };
  const auto gather_from = [&](float bar) {
    return std::copy_if(logits, logits + count, scratch, [bar](float logit) { return logit >= bar; });
  };

  if (draw.top_k > 0) {
    if (float* end = gather_from(least); draw.top_k < end - scratch) {
      std::nth_element(scratch, scratch + draw.top_k - 1, end, std::greater<>());
      least = scratch[draw.top_k - 1];
    }
  }
  if (draw.top_p < 1) {
    const double total = total_weight();
    // The tokens below this bar weigh less together than what is to be cut, so they need no sorting.
    const double bar = largest + draw.temperature * std::log((1 - draw.top_p) * total / count);
    float* end = gather_from(std::max(least, static_cast<float>(bar)));
    std::sort(scratch, end, std::greater<>());
    double sum = 0;
    const float* last =
        std::find_if(scratch, end, [&](float logit) { return (sum += weight(logit)) >= draw.top_p * total; });
    if (last != end) least = *last;
  }
  if (draw.min_p > 0) least = std::max(least, largest + draw.temperature * std::log(draw.min_p));

  double remaining = draw.uniform * total_weight();
  int token = kNone;
  for (int i = 0; i < count && remaining >= 0; ++i) {
    const float share = weight(logits[i]);
    if (share > 0) token = i;
    remaining -= share;
  }
  return token;
}

}  // namespace tolka::ops
