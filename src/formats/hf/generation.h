// transformers' settings for generate().
#pragma once

#include "formats/settings.h"
#include "formats/stored_model.h"

namespace tolka::formats::hf {

// Sets the model's rules and search defaults. A setting that would change the output and is not supported is
// refused by name.
void read_generation(const Settings& generation, const Settings& config, StoredModel& model);

// `search`, with the beam, the length penalty and the stop rule that `settings` give.
model::SearchOptions with_beam_settings(const Settings& settings, model::SearchOptions search);

// The reverses of the two, without the ids of the start, end and padding tokens.
nlohmann::json generation_of(const StoredModel& model);
nlohmann::json beam_settings_of(const model::SearchOptions& search);

// Whisper's "alignment_heads", which CTranslate2's files have too.
std::vector<model::Head> read_timing_heads(const Settings& settings, const model::Config& config);

void ban(int token, model::TokenRules& rules);

}  // namespace tolka::formats::hf
