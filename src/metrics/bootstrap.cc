#include "metrics/bootstrap.h"

#include <algorithm>
#include <cmath>
#include <numeric>
#include <random>

namespace tolka::metrics {

std::vector<std::vector<double>> resample(const std::vector<Sample>& samples, size_t lines, int resamples,
                                          uint64_t seed, const std::function<void()>& poll) {
  std::mt19937_64 random(seed);
  std::vector<std::vector<double>> scores(samples.size());
  std::vector<uint32_t> draws(lines);
  for (int round = 0; round < resamples; ++round) {
    poll();
    std::fill(draws.begin(), draws.end(), 0);
    for (size_t i = 0; i < lines; ++i) ++draws[random() % lines];
    for (size_t i = 0; i < samples.size(); ++i) {
      Statistics sums(samples[i].lines.size() / lines);
      const float* next = samples[i].lines.data();
      for (const double times : draws) {
        for (double& sum : sums) sum += times * *next++;
      }
      scores[i].push_back(samples[i].score(sums));
    }
  }
  return scores;
}

std::pair<double, double> interval_of(std::vector<double> scores) {
  std::sort(scores.begin(), scores.end());
  const size_t outside = scores.size() / 40;
  return {scores[outside], scores[scores.size() - 1 - outside]};
}

double p_value(const std::vector<double>& scores, const std::vector<double>& baseline, double difference) {
  std::vector<double> gaps(scores.size());
  std::transform(scores.begin(), scores.end(), baseline.begin(), gaps.begin(),
                 [](double a, double b) { return std::fabs(a - b); });
  const auto count = static_cast<double>(gaps.size());
  const double mean = std::accumulate(gaps.begin(), gaps.end(), 0.0) / count;
  const auto as_large = std::count_if(gaps.begin(), gaps.end(),
                                      [&](double gap) { return gap - mean >= std::fabs(difference); });
  return static_cast<double>(as_large + 1) / (count + 1);
}

}  // namespace tolka::metrics
