#pragma once

#include <vector>

#include "model/config.h"

namespace tolka::model {

// [max_positions, width], for Positions::kSinusoidal.
std::vector<float> sinusoids(const Config& config);

// One for each pair of a head's rotated elements, for Positions::kRope.
std::vector<float> rope_frequencies(const RopeConfig& rope, const std::vector<float>& divisors,
                                    int head_size);

// The bucket of each distance (key minus query) from -reach to reach, for Positions::kRelativeBias. Near
// distances have a bucket each, and far ones share buckets that widen logarithmically.
std::vector<int> relative_buckets(const Config& config, bool causal);

}  // namespace tolka::model
