// The files of a Hugging Face folder that are read only beside whole weights, or from a folder inside it.

#include "formats/hf/named_weights.h"
#include "formats/hf/pooling.h"
#include "formats/hf/shards.h"
#include "formats/own/shortlist_file.h"
#include "fuzz/fuzz.h"

namespace tolka::fuzz {
namespace {

using namespace formats;

// The target runs from the repository's root.
Path samples() {
  const char* folder = "tests/formats/samples";
  expect(std::filesystem::is_directory(folder));
  return folder;
}

void read_pooling_with(const std::string& name, std::string_view input) {
  static const StoredModel kSample = read_model(samples() / "families/distilbert", {});
  for (const char* file : {"modules.json", "1_Pooling/config.json", "sentence_bert_config.json"})
    as_file(file == name ? input : read_file(samples() / "encoder_files" / file, 1 << 10), file);
  StoredModel model = kSample;
  hf::read_pooling(scratch_folder(), model);
}

// A config.json, over the weights of the sample of its family.
void read_parameters(const Settings& config) {
  const hf::FamilyFormat& format = hf::family_of(config);
  const hf::Family family = format.read_config(config);
  const std::map<std::string, std::string> renamed{
      {"m2m_100", "nllb"}, {"t5", "flan-t5"}, {"marian", "bart"}};
  const auto other = renamed.find(format.model_type);
  const Path folder = samples() / "families" / (other == renamed.end() ? format.model_type : other->second);
  const hf::NamedWeights weights(folder / "model.safetensors", family, hf::read_quantization(config));
  for (const auto& [name, shape] : model::list_parameters(family.config)) {
    const StoredTensor tensor = weights(name, shape);
    expect(tensor.shape == shape);
    use({{name, tensor}});
  }
}

void read(std::string_view input) {
  const nlohmann::json values = parse_json(input);
  if (!values.is_object()) return read_pooling_with("modules.json", input);
  const Settings settings("input", values);
  if (settings.has("model_type")) return read_parameters(settings);
  if (settings.has("weight_map"))
    return use(hf::read_all_weights(as_file(input, "model.safetensors.index.json")));
  if (settings.has("by_token")) {
    model::Config config;
    config.encoder.vocabulary = config.decoder.vocabulary = 30;
    expect(own::read_shortlist(settings, config).tokens_for({1, 2, 3}, 30).size() <= 30);
    return;
  }
  read_pooling_with(settings.has("max_seq_length") ? "sentence_bert_config.json" : "1_Pooling/config.json",
                    input);
}

}  // namespace
}  // namespace tolka::fuzz

TOLKA_FUZZ_TARGET(tolka::fuzz::read)
