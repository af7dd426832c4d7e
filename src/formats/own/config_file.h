// The config.json of Tolka's own model folders. docs/models.md describes it.
#pragma once

#include "formats/settings.h"
#include "formats/stored_model.h"

namespace tolka::formats::own {

bool is_config(const Settings& settings);

// Sets all but the weights, the tokenizers and their files. A shortlist is left empty. Unknown keys are
// refused.
void read_config(const Settings& settings, StoredModel& model);
// The inverse of architecture_text().
model::Config parse_architecture(std::string_view text);
nlohmann::ordered_json config_of(const StoredModel& model);

}  // namespace tolka::formats::own
