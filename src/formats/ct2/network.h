// A folder's model.bin and config.json, without its vocabularies.
#pragma once

#include "formats/ct2/text_files.h"
#include "formats/ct2/variables.h"
#include "formats/settings.h"

namespace tolka::formats::ct2 {

constexpr const char* kModelFile = "model.bin";

// Empty if the folder has no such file.
Settings read_settings(const Bundle& folder, const std::string& name);
void refuse_awq(const Settings& config);

// Gives the model its config and parameters, from the file `name`. `read_more` may then take what else it
// wants.
SpecialTokens read_network(const Bundle& folder, const std::string& name, const Settings& config,
                           StoredModel& model, const std::function<void(Variables&)>& read_more = {});

}  // namespace tolka::formats::ct2
