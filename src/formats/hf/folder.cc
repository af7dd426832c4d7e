#include "formats/hf/folder.h"

#include "core/error.h"
#include "formats/hf/generation.h"
#include "formats/hf/named_weights.h"
#include "formats/hf/shards.h"

namespace tolka::formats::hf {
namespace {

namespace fs = std::filesystem;

// Heads are left out of a model that only encodes. In any other they would be what the model is for.
void check_architecture(const Settings& config, const model::Config& sizes) {
  if (!sizes.has_decoder()) return;
  for (const std::string& name : config.texts("architectures")) {
    const size_t start = name.find("For");
    const std::string head = start == std::string::npos ? "" : name.substr(start);
    const bool generates = sizes.has_encoder()
                               ? head == "ForConditionalGeneration" || head == "ForMaskedLM"
                               : head == "ForCausalLM" || name == "Gemma3ForConditionalGeneration";
    if ((!head.empty() && !generates) || name.find("EncoderModel") != std::string::npos)
      config.refuse("architectures", "of this family only the whole model that generates text is supported");
  }
}

Family checked_family(const FamilyFormat& format, const Settings& config) {
  Family family = format.read_config(config);
  check_architecture(config, family.config);
  return family;
}

void read_text_side(const Path& folder, const FamilyFormat& format, const Settings& config,
                    StoredModel& model) {
  // Folders from before generation_config.json keep its settings in config.json.
  const Path generation_file = folder / "generation_config.json";
  const bool generates = model.config.has_decoder();
  const Settings generation =
      generates && fs::exists(generation_file) ? Settings::read(generation_file) : config;
  // A multimodal model may name its tokens only with its text model.
  const bool is_nested = config.has("text_config") && !config.has("eos_token_id");
  if (generates) read_generation(generation, is_nested ? config.section("text_config") : config, model);
  format.read_text_files(folder, config, generation, model);
}

}  // namespace

Settings read_config(const Path& folder) {
  require(fs::exists(folder / "config.json"),
          "{} has no config.json; give the folder of a Tolka or Hugging Face model", folder.string());
  return Settings::read(folder / "config.json");
}

model::Config read_sizes(const Settings& config) {
  return checked_family(family_of(config), config).config;
}

StoredModel read_description(const Path& folder) {
  const Settings config = read_config(folder);
  const FamilyFormat& format = family_of(config);
  StoredModel model;
  model.config = checked_family(format, config).config;
  read_text_side(folder, format, config, model);
  return model;
}

StoredModel read_folder(const Path& folder, const Path& weights_file) {
  const Settings config = read_config(folder);
  const FamilyFormat& format = family_of(config);
  const Family family = checked_family(format, config);
  StoredModel model;
  model.config = family.config;
  model.trained_in_bfloat16 = config.text("dtype", config.text("torch_dtype", "")) == "bfloat16";

  NamedWeights weights(find_weights(folder, weights_file), family, read_quantization(config));
  if (model.config.has_decoder()) {
    // transformers ties the output layer only if the file agrees, and takes a missing bias to be zeros.
    if (weights.differ("output.weight", "decoder.embedding.weight")) model.config.tie_output = false;
    model.config.output_bias = model.config.output_bias && weights.has("output.bias");
  }
  if (model.config.labels > 0 &&
      !(weights.has("classifier.dense.weight") && weights.has("classifier.out.weight")))
    model.config.labels = 0;
  model.parameters = std::move(weights);
  model.family = std::make_shared<const Family>(family);
  read_text_side(folder, format, config, model);
  return model;
}

}  // namespace tolka::formats::hf
