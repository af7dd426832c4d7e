// RoPE and its scalings, as transformers 4 and 5 spell them.
#pragma once

#include "formats/hf/family.h"

namespace tolka::formats::hf {

// rope_scaling or rope_parameters.
Settings rope_section(const Settings& config);
std::string rope_type(const Settings& section);

model::RopeConfig read_rope(const Settings& config, int head_size, bool may_be_partial, int usual_positions);
// The keys of config.json.
nlohmann::json describe_rope(const model::RopeConfig& rope, int positions);

}  // namespace tolka::formats::hf
