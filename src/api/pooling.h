#pragma once

#include "formats/stored_model.h"
#include "tolka/load_options.h"

namespace tolka::api {

// The wanted one, else the model's own. Throws an OptionError if there is neither. `name` is for the message.
std::vector<formats::Pooling> choose_poolings(const std::string& name, const formats::EmbeddingRules& rules,
                                              Pooling wanted);

// Zeros stay zeros.
void scale_to_unit_length(std::vector<float>& values);

}  // namespace tolka::api
