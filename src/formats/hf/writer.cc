#include "formats/hf/writer.h"

#include <algorithm>

#include "core/error.h"
#include "formats/hf/family.h"
#include "formats/hf/generation.h"
#include "formats/own/folder.h"
#include "formats/safetensors_writer.h"

namespace tolka::formats::hf {
namespace {

using nlohmann::json;

const FamilyFormat& nearest_family(const model::Config& config) {
  if (config.encoder.layers == 0) return kGpt2;
  return config.positions == model::Positions::kRelativeBias ? kT5 : kMarian;
}

// A family expresses a model if what it writes is read back as the same. Tied weights can be written twice,
// and a missing bias as zeros.
void require_same(const model::Config& ours, model::Config theirs) {
  theirs.tie_output = ours.tie_output;
  theirs.output_bias = theirs.output_bias && ours.output_bias;
  const json wanted = json::parse(architecture_text(ours)).flatten();
  const json possible = json::parse(architecture_text(theirs)).flatten();
  std::string differences;
  for (const auto& [key, value] : wanted.items()) {
    if (!possible.contains(key) || possible[key] == value) continue;
    differences += fmt::format("{}{} would be {}, not {}", differences.empty() ? "" : ", and ", key.substr(1),
                               possible[key].dump(), value.dump());
  }
  require(differences.empty(), "{}", differences);
}

// The model's parameters under a family's names and in its layouts.
class RenamedWeights {
 public:
  RenamedWeights(const StoredModel& model, const Family& family) : model_(model) {
    model::Config config = family.config;
    config.tie_output = config.tie_output && model.config.tie_output;
    for (const model::Parameter& parameter : model::list_parameters(config)) {
      const Placement placement = place_of(family, parameter.name);
      StoredTensor tensor = fetch(parameter);
      if (parameter.name == "output.bias")
        tensor = {tensor.dtype,
                  {1, tensor.shape[0]},
                  {tensor.shape[0], tensor.strides[0]},
                  tensor.data,
                  tensor.file};
      if (placement.layout.parts > 1) tensor = joined(placement, tensor);
      if (placement.layout.transposed) tensor = transposed(tensor);
      tensors_[placement.names.front()] = tensor;
      for (const std::string& name : placement.names) {
        if (family.stores_aliases) tensors_[name] = tensor;
      }
    }
  }

  const StoredTensors& tensors() const { return tensors_; }

 private:
  StoredTensor fetch(const model::Parameter& parameter) {
    if (parameter.name == "output.bias" && !model_.config.output_bias) {
      buffers_[parameter.name].resize(parameter.shape[0]);
      return view_of(buffers_[parameter.name].data(), parameter.shape);
    }
    const bool tied = parameter.name == "output.weight" && model_.config.tie_output;
    return model_.parameters(tied ? "decoder.embedding.weight" : parameter.name, parameter.shape);
  }

  // Copies a part into the tensor that it shares with others, and returns that.
  StoredTensor joined(const Placement& placement, const StoredTensor& part) {
    const std::vector<float> values = part.read_all();
    std::vector<float>& whole = buffers_[placement.names.front()];
    whole.resize(values.size() * placement.layout.parts);
    std::copy(values.begin(), values.end(), whole.data() + values.size() * placement.layout.part);
    std::vector<Index> shape = part.shape;
    shape[0] *= placement.layout.parts;
    return view_of(whole.data(), shape);
  }

  const StoredModel& model_;
  std::map<std::string, std::vector<float>> buffers_;
  StoredTensors tensors_;
};

void write_json(const Path& file, const json& value) {
  write_whole_file(file, value.dump(2) + "\n");
}

}  // namespace

void write_folder(const Path& folder, const StoredModel& model) {
  const FamilyFormat& format = nearest_family(model.config);
  Description description;
  Family family;
  try {
    require(format.tokenizer == model.tokenizer_files.kind, "the tokenizer would be of another kind");
    description = format.describe(model);
    family = format.read_config(Settings("config.json", description.config));
    require_same(model.config, family.config);
  } catch (const Error& error) {
    fail("transformers has no family for this model: in the nearest, {}, {}; keep it in Tolka's format",
         format.model_type, error.what());
  }
  json& config = description.config;
  config["model_type"] = format.model_type;
  config["eos_token_id"] = model.rules.end;
  config[model.config.encoder.layers > 0 ? "decoder_start_token_id" : "bos_token_id"] = model.rules.start;
  json generation = generation_of(model);
  for (const char* key : {"bos_token_id", "decoder_start_token_id", "eos_token_id", "pad_token_id"}) {
    if (config.contains(key)) generation[key] = config[key];
  }
  description.tokenizer["model_max_length"] = model.config.max_positions;
  description.tokenizer["clean_up_tokenization_spaces"] = model.tokenizer_files.clean_up_spaces;

  write_safetensors(folder / "model.safetensors", RenamedWeights(model, family).tensors(),
                    {{"format", "pt"}});
  // A byte-pair tokenizer may bring a tokenizer_config.json of its own, which then takes this one's place.
  write_json(folder / "tokenizer_config.json", description.tokenizer);
  for (const auto& [name, bytes] : model.tokenizer_files.contents) write_whole_file(folder / name, bytes);
  write_json(folder / "generation_config.json", generation);
  write_json(folder / "config.json", config);
}

}  // namespace tolka::formats::hf
