#include <zlib.h>

#include "formats/containers/safetensors_writer.h"
#include "formats/hf/adapter.h"
#include "formats/hf/adapter_names.h"
#include "formats/hf/writer.h"

namespace tolka::formats::hf {
namespace {

// Of a layer's names, the last is the one that transformers gives the module today.
std::string module_of(const Family& family, const model::Parameter& factor) {
  return stem_of(place_of_factor(family, factor).names.back());
}

void write_json(const Path& file, const nlohmann::json& values) {
  write_whole_file(file, values.dump(2, ' ', false, nlohmann::json::error_handler_t::replace) + "\n");
}

}  // namespace

std::string sample_fingerprint(const model::Config& config, const model::ParameterSource& parameters) {
  constexpr Index kRows = 32;
  uLong sum = 0;
  for (const int layer : {0, config.decoder.layers - 1}) {
    const StoredTensor matrix = parameters(fmt::format("decoder.{}.feed_forward.out.weight", layer),
                                           {config.width, config.decoder.hidden_width});
    std::vector<float> values(config.decoder.hidden_width);
    for (Index row = 0; row < config.width; row += ceil_div(config.width, kRows)) {
      matrix.read_row(row, values.data());
      sum = crc32(sum, reinterpret_cast<const Bytef*>(values.data()), values.size() * sizeof(float));
    }
  }
  return fmt::format("{:08x}", sum);
}

Adapter adapter_for(const StoredModel& model, const std::string& name, int rank) {
  require<OptionError>(!model.config.recurrent, "{} takes no LoRA, as peft has no names for its SSRU", name);
  const Family family = family_of(model);
  const auto names = [&](const char* part) {
    return place_of(family, fmt::format("decoder.0.self.{}.weight", part)).names;
  };
  std::error_code error;
  const Path path =
      std::filesystem::exists(name, error) ? std::filesystem::absolute(name).lexically_normal() : Path(name);
  return {{rank, names("query") == names("key")},
          model.parameters,
          path.string(),
          sample_fingerprint(model.config, model.parameters)};
}

void write_adapter_description(const Path& folder, const StoredModel& model) {
  const model::Config& config = model.config;
  const Family family = family_of(model);
  nlohmann::json keys{{"peft_type", "LORA"},
                      {"base_model_name_or_path", model.adapter->base},
                      {"r", config.lora.rank},
                      {"lora_alpha", config.lora.rank},
                      {"inference_mode", true}};
  if (config.mel_bins == 0) keys["task_type"] = config.has_encoder() ? "SEQ_2_SEQ_LM" : "CAUSAL_LM";
  for (const model::LoraParameters& factors : model::list_loras(config)) {
    for (const model::Parameter& down : factors.downs) {
      keys["target_modules"].push_back(module_of(family, down));
      keys["fan_in_fan_out"] = place_of_factor(family, down).layout.transposed;
    }
  }
  if (!model.rules.other_ends.empty()) {
    std::vector<int> ends{model.rules.end};
    ends.insert(ends.end(), model.rules.other_ends.begin(), model.rules.other_ends.end());
    write_json(folder / "generation_config.json", {{"eos_token_id", ends}});
  }
  write_json(folder / kAdapterConfigFile, keys);
}

void write_adapter_weights(const Path& file, const StoredModel& model) {
  const Family family = family_of(model);
  StoredTensors tensors;
  for (const model::LoraParameters& factors : model::list_loras(model.config)) {
    for (const model::Parameter& down : factors.downs) {
      const std::string module = module_of(family, down);
      std::vector<float> ups;
      for (const model::Parameter& up : factors.ups) {
        if (module_of(family, up) != module) continue;
        const std::vector<float> values = model.parameters(up.name, up.shape).read_all();
        ups.insert(ups.end(), values.begin(), values.end());
      }
      const Index outputs = static_cast<Index>(ups.size()) / factors.rank();
      tensors[kPeftPrefix + module + ".lora_A.weight"] =
          StoredTensor::of(model.parameters(down.name, down.shape).read_all(), down.shape);
      tensors[kPeftPrefix + module + ".lora_B.weight"] =
          StoredTensor::of(std::move(ups), {outputs, factors.rank()});
    }
  }
  write_safetensors(file, tensors,
                    {{"format", "pt"},
                     {kBaseKey, model.adapter->base},
                     {kFingerprintKey, model.adapter->base_fingerprint}});
}

}  // namespace tolka::formats::hf
