#pragma once

#include <map>

#include "formats/stored_model.h"

namespace tolka::distill {

// For each of a translator's matrices, by name, the size that the values it multiplies are to be cut at: over
// the products of translating `sources` greedily, the mean of their peaks plus 1.1 deviations. This is how
// Firefox's models fix their scales. It runs on the CPU.
std::map<std::string, float> input_limits(const formats::StoredModel& model,
                                          const std::vector<std::string>& sources, int threads);

}  // namespace tolka::distill
