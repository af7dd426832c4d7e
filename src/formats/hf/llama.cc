// Llama, Mistral, Qwen 2 and 3, Hunyuan and Phi-3.

#include <algorithm>
#include <cmath>

#include "formats/hf/llama_layers.h"
#include "formats/hf/rope.h"

namespace tolka::formats::hf {
namespace {

Family read_llama(const Settings& settings) {
  const bool attention = settings.flag("attention_bias", false);
  return with_llama_names(read_llama_sizes(settings, 2048),
                          {attention, attention, settings.flag("mlp_bias", false)});
}

Family read_mistral(const Settings& settings) {
  model::Config config = read_llama_sizes(settings, 1 << 17);
  read_window(settings, config, 0);
  return with_llama_names(config, {});
}

model::Config read_qwen(const Settings& settings, int usual_head_size) {
  model::Config config = read_llama_sizes(settings, 1 << 15, usual_head_size);
  if (settings.flag("use_sliding_window", false))
    read_window(settings, config, settings.integer("max_window_layers", 0, INT32_MAX, 28));
  return config;
}

Family read_qwen2(const Settings& settings) {
  return with_llama_names(read_qwen(settings, 0), {true, false, false});
}

Family read_qwen3(const Settings& settings) {
  model::Config config = read_qwen(settings, 128);
  config.head_norms = true;
  const bool attention = settings.flag("attention_bias", false);
  return with_llama_names(config, {attention, attention, false});
}

// Its "dynamic" scaling with an alpha is a fixed base.
Family read_hunyuan(const Settings& settings) {
  require_values(settings, {{"use_qk_norm", true}, {"use_cla", false}, {"mlp_bias", false}});
  model::Config config = read_llama_sizes(settings, 2048);
  config.norm_epsilon = settings.number("rms_norm_eps", 0, 1, 1e-5F);
  config.head_norms = config.head_norms_last = true;
  const Settings rope = rope_section(settings);
  if (const double alpha = rope.number("alpha", 0, 1e6F, 0); alpha > 0 && rope_type(rope) == "dynamic") {
    const double size = config.decoder.head_size;
    config.rope.base = static_cast<float>(
        std::clamp<double>(config.rope.base * std::pow(alpha, size / (size - 2)), 1, kMaxRopeBase));
  }
  const bool attention = settings.flag("attention_bias", false);
  Family family = with_llama_names(config, {attention, attention, false});
  family.names.insert(family.names.begin(),
                      {{"decoder.#.self.query_norm", {"model.layers.#.self_attn.query_layernorm"}},
                       {"decoder.#.self.key_norm", {"model.layers.#.self_attn.key_layernorm"}}});
  return family;
}

// Phi-3 and Phi-4 stack the matrices that have one input.
Family read_phi3(const Settings& settings) {
  model::Config config = read_llama_sizes(settings, 4096, 0, /*may_be_partial=*/true);
  config.norm_epsilon = settings.number("rms_norm_eps", 0, 1, 1e-5F);
  if (settings.has("sliding_window")) read_window(settings, config, 0);
  Family family = with_llama_names(config, {});
  const auto add = [&](const std::string& ours, const std::string& theirs, int before, int after) {
    Layout layout = after_rows(before);
    layout.later_rows = after;
    family.names.insert(family.names.begin(), {"decoder.#." + ours, {"model.layers.#." + theirs}, layout});
  };
  const model::StackConfig& sizes = config.decoder;
  const int queries = sizes.heads * sizes.head_size;
  const int keys = sizes.kv_heads * sizes.head_size;
  add("self.query", "self_attn.qkv_proj", 0, 2 * keys);
  add("self.key", "self_attn.qkv_proj", queries, keys);
  add("self.value", "self_attn.qkv_proj", queries + keys, 0);
  add("feed_forward.gate", "mlp.gate_up_proj", 0, sizes.hidden_width);
  add("feed_forward.in", "mlp.gate_up_proj", sizes.hidden_width, 0);
  return family;
}

Description describe_phi3(const StoredModel& model) {
  const model::Config& config = model.config;
  // transformers rounds the product down.
  const double share = (config.rope.rotary_size + 0.5) / config.decoder.head_size;
  return describe_like_llama(
      "Phi3ForCausalLM", config,
      {{"partial_rotary_factor", share},
       {"original_max_position_embeddings",
        config.rope.short_positions > 0 ? config.rope.short_positions : config.max_positions},
       {"sliding_window", config.window > 0 ? nlohmann::json(config.window) : nlohmann::json()},
       {"pad_token_id", nullptr}});
}

Description describe_hunyuan(const StoredModel& model) {
  return describe_like_llama("HunYuanDenseV1ForCausalLM", model.config,
                             {{"attention_bias", model.config.biases}});
}

Description describe_llama(const StoredModel& model) {
  const model::Config& config = model.config;
  return describe_like_llama("LlamaForCausalLM", config,
                             {{"attention_bias", config.biases}, {"mlp_bias", config.biases}});
}

Description describe_mistral(const StoredModel& model) {
  return describe_like_llama("MistralForCausalLM", model.config, {{"sliding_window", model.config.window}});
}

nlohmann::json qwen_window(const model::Config& config) {
  if (config.window == 0) return {{"use_sliding_window", false}};
  return {{"use_sliding_window", true}, {"sliding_window", config.window}, {"max_window_layers", 0}};
}

Description describe_qwen2(const StoredModel& model) {
  return describe_like_llama("Qwen2ForCausalLM", model.config, qwen_window(model.config));
}

Description describe_qwen3(const StoredModel& model) {
  Description description = describe_like_llama("Qwen3ForCausalLM", model.config, qwen_window(model.config));
  description.config["attention_bias"] = model.config.biases;
  return description;
}

}  // namespace

const FamilyFormat kLlama{"llama", read_llama, read_llama_text, llama_text_files, describe_llama};
const FamilyFormat kHunyuan{"hunyuan_v1_dense", read_hunyuan, read_llama_text, llama_text_files,
                            describe_hunyuan};
const FamilyFormat kPhi3{"phi3", read_phi3, read_llama_text, llama_text_files, describe_phi3};
const FamilyFormat kMistral{"mistral", read_mistral, read_llama_text, llama_text_files, describe_mistral};
const FamilyFormat kQwen2{"qwen2", read_qwen2, read_llama_text, llama_text_files, describe_qwen2};
const FamilyFormat kQwen3{"qwen3", read_qwen3, read_llama_text, llama_text_files, describe_qwen3};

}  // namespace tolka::formats::hf
