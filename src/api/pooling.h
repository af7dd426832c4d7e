#pragma once

#include "formats/stored_model.h"
#include "tolka/load_options.h"

namespace tolka::api {

// The wanted one, else the model's own. Throws an OptionError if there is neither. `name` is for the message.
std::vector<formats::Pooling> choose_poolings(const std::string& name, const formats::EmbeddingRules& rules,
                                              Pooling wanted);

// One vector from `states`, which is [tokens, width] with at least one token.
std::vector<float> pool(const std::vector<float>& states, Index width, const formats::EmbeddingRules& rules);

}  // namespace tolka::api
