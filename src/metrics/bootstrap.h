// Paired bootstrap resampling (Koehn, 2004), with the interval and the test that sacreBLEU takes from it.
#pragma once

#include <cstdint>

#include "metrics/string_metric.h"

namespace tolka::metrics {

// One system under one metric.
struct Sample {
  std::vector<float> lines;  // Each line's statistics, end to end.
  std::function<double(const Statistics& sums)> score;
};

// For each sample, its score on each of `resamples` sets of lines, which are drawn with replacement and are
// the same for all samples. `poll` is called often, and may throw.
std::vector<std::vector<double>> resample(const std::vector<Sample>& samples, size_t lines, int resamples,
                                          uint64_t seed, const std::function<void()>& poll);

// It holds 95% of the scores.
std::pair<double, double> interval_of(std::vector<double> scores);
// The chance of so large a `difference` between two systems that are equally good. Identical systems get 1.
double p_value(const std::vector<double>& scores, const std::vector<double>& baseline, double difference);

}  // namespace tolka::metrics
