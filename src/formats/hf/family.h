#pragma once

#include "formats/settings.h"
#include "formats/size_limits.h"
#include "formats/stored_model.h"

namespace tolka::formats::hf {

// Where a parameter is stored. Both names are without ".weight" or ".bias", and # stands for a layer's
// number.
struct NameRule {
  std::string ours;
  std::vector<std::string> theirs;  // Tied parameters may be stored under any of their names.
};

// A model family, as transformers stores it.
struct Family {
  model::Config config;
  std::vector<NameRule> names;
  std::string output_bias;  // Its whole name.
};

struct FamilyReader {
  const char* model_type;
  Family (*read_config)(const Settings& config);
  // Sets the tokenizers and the languages, and amends the rules. The config and the search defaults are set.
  void (*read_text_files)(const Path& folder, const Settings& config, const Settings& generation,
                          StoredModel& model);
};

extern const FamilyReader kMarian;
extern const FamilyReader kT5;

// `name` is transformers' name for the function, found under `key`.
ops::Activation activation_named(const std::string& name, const Settings& config, const std::string& key);

}  // namespace tolka::formats::hf
