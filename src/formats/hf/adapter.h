// LoRA adapters, as peft saves them.
#pragma once

#include "formats/hf/family.h"

namespace tolka::formats::hf {

constexpr const char* kAdapterConfigFile = "adapter_config.json";
constexpr const char* kAdapterWeightsFile = "adapter_model.safetensors";
constexpr int kMaxLoraRank = 1024;

// A folder with the weights of a whole model is that model.
bool is_adapter(const Path& folder);
WantedFiles adapter_files();
StoredModel read_adapter(const Path& folder, const std::function<StoredModel(const std::string&)>& read_base);

// A new one, whose parameters are only the model's own. Throws if peft would have no names for its layers.
Adapter adapter_for(const StoredModel& model, const std::string& name, int rank);
// Tells models apart by a few rows of their weights.
std::string sample_fingerprint(const model::Config& config, const model::ParameterSource& parameters);

// For a model that has an adapter, and whose config and parameters are that one's. Each file appears whole.
void write_adapter_description(const Path& folder, const StoredModel& model);
void write_adapter_weights(const Path& file, const StoredModel& model);

}  // namespace tolka::formats::hf
