#pragma once

#include "formats/stored_model.h"

namespace tolka::api {

// One vector from `states`, which is [tokens, width] with at least one token.
std::vector<float> pool(const std::vector<float>& states, Index width, const formats::EmbeddingRules& rules);

}  // namespace tolka::api
