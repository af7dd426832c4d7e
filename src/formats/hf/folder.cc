#include "formats/hf/folder.h"

#include "core/error.h"
#include "formats/hf/generation.h"
#include "formats/hf/named_weights.h"
#include "formats/own/config_file.h"
#include "formats/tokenizer_files.h"

namespace tolka::formats::hf {
namespace {

namespace fs = std::filesystem;

constexpr const char* kWeightsFiles[] = {"model.safetensors", "pytorch_model.bin"};

Settings read_config(const Path& folder) {
  require(fs::exists(folder / "config.json"),
          "{} has no config.json; give the folder of a Tolka or Hugging Face model", folder.string());
  return Settings::read(folder / "config.json");
}

const FamilyFormat& family_of(const Settings& config) {
  const std::string type = config.text("model_type");
  for (const FamilyFormat* family : {&kMarian, &kT5, &kGpt2}) {
    if (type == family->model_type) return *family;
  }
  config.refuse("model_type", "only marian, t5 and gpt2 are supported");
}

Path weights_in(const Path& folder) {
  for (const std::string name : kWeightsFiles) {
    if (fs::exists(fs::symlink_status(folder / name))) return folder / name;
    require(!fs::exists(folder / (name + ".index.json")),
            "{} has its weights in shards, which are not supported; save it with a larger max_shard_size",
            folder.string());
  }
  fail("{} has no weights: neither model.safetensors nor pytorch_model.bin is there", folder.string());
}

}  // namespace

StoredModel read_folder(const Path& folder, const Path& weights_file) {
  const Settings config = read_config(folder);
  const FamilyFormat& reader = family_of(config);
  const Family family = reader.read_config(config);
  StoredModel model;
  model.config = family.config;
  model.trained_in_bfloat16 = config.text("dtype", config.text("torch_dtype", "")) == "bfloat16";

  NamedWeights weights(weights_file.empty() ? weights_in(folder) : weights_file, family);
  // transformers ties the output layer only if the file agrees, and takes a missing bias to be zeros.
  if (weights.differ("output.weight", "decoder.embedding.weight")) model.config.tie_output = false;
  model.config.output_bias = model.config.output_bias && weights.has("output.bias");
  model.parameters = std::move(weights);

  // Folders from before generation_config.json keep its settings in config.json.
  const Path generation_file = folder / "generation_config.json";
  const Settings generation = fs::exists(generation_file) ? Settings::read(generation_file) : config;
  read_generation(generation, config, model);
  reader.read_text_files(folder, config, generation, model);
  return model;
}

Path download(const std::string& name, const std::function<void(const DownloadProgress&)>& progress) {
  const Settings config = read_config(download_model(name, {{"config.json"}}, progress));
  StoredModel own_model;
  if (own::is_config(config)) own::read_config(config, own_model);
  const TokenizerKind kind =
      own::is_config(config) ? own_model.tokenizer_files.kind : family_of(config).tokenizer;
  std::vector<std::vector<std::string>> wanted{
      {"config.json"}, {"generation_config.json"}, {"tokenizer_config.json"}};
  for (const std::string& file : file_names(kind)) {
    if (file != "tokenizer_config.json") wanted.push_back({file});
  }
  wanted.emplace_back(std::begin(kWeightsFiles), std::end(kWeightsFiles));
  return download_model(name, wanted, progress);
}

}  // namespace tolka::formats::hf
