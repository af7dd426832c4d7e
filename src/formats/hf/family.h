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
  int unused_rows = 0;      // They come before the parameter's own.
  int taps = 0;             // If not 0, the tensor is a convolution's [outputs, inputs, taps].
  bool lacks_bias = false;  // The family stores none, so it is zeros.
  // The whole name of a table of token types. The parameter has a part for each type, with that row added.
  std::string addend = {};
  int later_rows = 0;     // They come after the parameter's own.
  bool less_one = false;  // Gemma stores each gain less 1.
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
  std::string output_bias;      // Its whole name.
  std::string prefix = {};      // A model with a head stores the rest under it, and a bare one does not.
  bool stores_aliases = false;  // transformers wants a parameter under each of its names.
};

// A NameRule, applied to one parameter. A bias has no unused rows, taps or addend, and a weight lacks
// nothing.
struct Placement {
  std::vector<std::string> names;
  Layout layout;
};

Placement place_of(const Family& family, const std::string& name);
Layout without_bias();
Layout after_rows(int unused_rows);
StoredTensor plus(const StoredTensor& tensor, float addend);
// A vector stays as it is.
StoredTensor transposed(StoredTensor tensor);

// A family's own keys in config.json and in tokenizer_config.json, and in any other JSON files by their
// names.
struct Description {
  nlohmann::json config;
  nlohmann::json tokenizer;
  std::map<std::string, nlohmann::json> other_files = {};
};

// Each entry lists the names of one file, best first.
using WantedFiles = std::vector<std::vector<std::string>>;

struct FamilyFormat {
  const char* model_type;
  Family (*read_config)(const Settings& config);
  // Sets the tokenizers and the languages, and amends the rules. The config and the search defaults are set.
  void (*read_text_files)(const Path& folder, const Settings& config, const Settings& generation,
                          StoredModel& model);
  // What that reads, beside tokenizer_config.json.
  WantedFiles (*text_files)();
  // The reverse, as near as the family gets. Null for a family whose models another one can express.
  Description (*describe)(const StoredModel& model);
};

extern const FamilyFormat kBart;
extern const FamilyFormat kBert;
extern const FamilyFormat kCamembert;
extern const FamilyFormat kDistilBert;
extern const FamilyFormat kGemma2;
extern const FamilyFormat kGemma3;
extern const FamilyFormat kGemma3Text;
extern const FamilyFormat kGemma;
extern const FamilyFormat kGpt2;
extern const FamilyFormat kHunyuan;
extern const FamilyFormat kLlama;
extern const FamilyFormat kM2m100;
extern const FamilyFormat kMarian;
extern const FamilyFormat kMbart;
extern const FamilyFormat kMistral;
extern const FamilyFormat kMpnet;
extern const FamilyFormat kMt5;
extern const FamilyFormat kPegasus;
extern const FamilyFormat kPhi3;
extern const FamilyFormat kQwen2;
extern const FamilyFormat kQwen3;
extern const FamilyFormat kRoberta;
extern const FamilyFormat kT5;
extern const FamilyFormat kUmt5;
extern const FamilyFormat kWhisper;
extern const FamilyFormat kXlmRoberta;

// Refuses an unknown model_type, and what no family supports.
const FamilyFormat& family_of(const Settings& config);

// `name` is transformers' name for the function, found under `key`.
ops::Activation activation_named(const std::string& name, const Settings& config, const std::string& key);
ops::Activation read_activation(const Settings& config, const std::string& key, const std::string& fallback);
const char* name_of(ops::Activation activation);

// For a family whose heads, counted under `key`, share the width out among them.
void read_heads(const Settings& config, const std::string& key, int width, model::StackConfig& stack);

// Refuses each key unless it is absent or has the value that it comes with.
void require_values(const Settings& config,
                    std::initializer_list<std::pair<const char*, nlohmann::json>> keys);

}  // namespace tolka::formats::hf
