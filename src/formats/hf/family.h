#pragma once

#include "formats/json_file.h"
#include "formats/settings.h"
#include "formats/size_limits.h"
#include "formats/stored_model.h"

namespace tolka::formats::hf {

// How a parameter lies in a stored tensor.
struct Layout {
  bool transposed = false;
  int part = 0;  // The tensor stacks `parts` parameters of one shape along their outputs.
  int parts = 1;
};

// Where a parameter is stored. Both names are without ".weight" or ".bias", and # stands for a layer's
// number.
struct NameRule {
  std::string ours;
  std::vector<std::string> theirs;  // Tied parameters may be stored under any of their names.
  Layout layout = {};
};

// A model family, as transformers stores it.
struct Family {
  model::Config config;
  std::vector<NameRule> names;
  std::string output_bias;           // Its whole name.
  std::string optional_prefix = {};  // Stored names may lack it.
  bool stores_aliases = false;       // transformers wants a parameter under each of its names.
};

// A NameRule, applied to one parameter.
struct Placement {
  std::vector<std::string> names;
  Layout layout;
};

Placement place_of(const Family& family, const std::string& name);
// A vector stays as it is.
StoredTensor transposed(StoredTensor tensor);

// A family's own keys in config.json and in tokenizer_config.json.
struct Description {
  nlohmann::json config;
  nlohmann::json tokenizer;
};

struct FamilyFormat {
  const char* model_type;
  TokenizerKind tokenizer;
  Family (*read_config)(const Settings& config);
  // Sets the tokenizers and the languages, and amends the rules. The config and the search defaults are set.
  void (*read_text_files)(const Path& folder, const Settings& config, const Settings& generation,
                          StoredModel& model);
  // The reverse, as near as the family gets.
  Description (*describe)(const StoredModel& model);
};

extern const FamilyFormat kGpt2;
extern const FamilyFormat kMarian;
extern const FamilyFormat kT5;

// `name` is transformers' name for the function, found under `key`.
ops::Activation activation_named(const std::string& name, const Settings& config, const std::string& key);
const char* name_of(ops::Activation activation);

// For a family whose heads, counted under `key`, share the width out among them.
void read_heads(const Settings& config, const std::string& key, int width, model::StackConfig& stack);

}  // namespace tolka::formats::hf
