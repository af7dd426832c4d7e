// Gemma 1, 2 and 3. Of a multimodal Gemma 3, the text model is read.

#include <cmath>

#include "formats/hf/llama_layers.h"
#include "formats/hf/rope.h"

namespace tolka::formats::hf {
namespace {

using nlohmann::json;

constexpr int kHeadSize = 256;

// `settings`, with `usual` for the keys that it lacks.
Settings completed(const Settings& settings, json usual) {
  usual.update(settings.values());
  return {settings.file(), std::move(usual)};
}

model::Config read_sizes(const Settings& settings, const char* activation_key) {
  require_values(settings, {{"use_bidirectional_attention", false}, {"attention_bias", false}});
  model::Config config = read_llama_sizes(settings, 8192, kHeadSize);
  config.activation = read_activation(settings, activation_key, "gelu_pytorch_tanh");
  config.embedding_scale = std::sqrt(static_cast<float>(config.width));
  config.tie_output = settings.flag("tie_word_embeddings", true);
  return config;
}

Family with_names(const model::Config& config) {
  Family family = with_llama_names(config, {});
  if (config.output_norms) {
    family.names.insert(
        family.names.begin(),
        {{"decoder.#.self.output_norm", {"model.layers.#.post_attention_layernorm"}},
         {"decoder.#.feed_forward.norm", {"model.layers.#.pre_feedforward_layernorm"}},
         {"decoder.#.feed_forward.output_norm", {"model.layers.#.post_feedforward_layernorm"}}});
  }
  for (NameRule& rule : family.names) rule.layout.less_one = rule.ours.find("norm") != std::string::npos;
  return family;
}

// The first configs say "gelu" and mean its approximation.
Family read_gemma(const Settings& settings) {
  model::Config config = read_sizes(settings, "hidden_act");
  if (config.activation == ops::Activation::kGelu) config.activation = ops::Activation::kGeluTanh;
  return with_names(config);
}

model::Config read_later_sizes(const Settings& settings) {
  model::Config config = read_sizes(settings, "hidden_activation");
  config.output_norms = true;
  config.logit_cap = settings.number("final_logit_softcapping", 0, 1e6F, 0);
  const float divisor = settings.number("query_pre_attn_scalar", 1e-6F, 1e6F, kHeadSize);
  if (divisor != static_cast<float>(config.decoder.head_size))
    config.attention_scale = 1 / std::sqrt(divisor);
  return config;
}

Family read_gemma2(const Settings& given) {
  const Settings settings =
      completed(given, {{"final_logit_softcapping", 30}, {"attn_logit_softcapping", 50}});
  model::Config config = read_later_sizes(settings);
  config.attention_cap = settings.number("attn_logit_softcapping", 0, 1e6F, 0);
  read_window(settings, config, 0, 2);
  return with_names(config);
}

Family read_gemma3_text(const Settings& given) {
  // A nested config holds only what differs from these.
  json values = completed(given, {{"vocab_size", 262208},
                                  {"hidden_size", 2304},
                                  {"intermediate_size", 9216},
                                  {"num_hidden_layers", 26},
                                  {"num_attention_heads", 8},
                                  {"num_key_value_heads", 4},
                                  {"max_position_embeddings", 131072},
                                  {"rope_theta", 1e6}})
                    .values();
  require_values(given, {{"attn_logit_softcapping", nullptr}});
  const Settings by_type = given.section("rope_parameters");
  if (by_type.has("full_attention")) values["rope_parameters"] = by_type.section("full_attention").values();
  const Settings settings(given.file(), std::move(values));
  model::Config config = read_later_sizes(settings);
  config.head_norms = true;
  const Settings local(given.file(),
                       {{"rope_theta", given.number("rope_local_base_freq", 1, kMaxRopeBase, 10000)},
                        {"rope_parameters", by_type.section("sliding_attention").values()}});
  config.local_rope = read_rope(local, config.decoder.head_size, false, config.max_positions);
  if (config.local_rope->short_positions > 0)
    given.refuse("rope_parameters", "longrope is not supported in a window");
  read_window(settings, config, 0, settings.integer("sliding_window_pattern", 1, kMaxLayers, 6));
  return with_names(config);
}

// The text model's tensors have had two names.
Family read_gemma3(const Settings& settings) {
  Family family = read_gemma3_text(settings.section("text_config"));
  for (NameRule& rule : family.names) {
    for (const std::string& name : std::vector(rule.theirs)) {
      rule.theirs.push_back("language_model." + name);
      if (name != "lm_head") rule.theirs.push_back("model.language_model" + name.substr(name.find('.')));
    }
  }
  return family;
}

Description describe_gemma(const StoredModel& model) {
  return describe_like_llama("GemmaForCausalLM", model.config, json::object());
}

json later_keys(const model::Config& config) {
  const double scale = config.attention_scale;
  return {
      {"hidden_activation", name_of(config.activation)},
      {"query_pre_attn_scalar", scale != 0 ? std::lround(1 / (scale * scale)) : config.decoder.head_size},
      {"sliding_window", config.window > 0 ? config.window : config.max_positions},
      {"final_logit_softcapping", config.logit_cap != 0 ? json(shortest_number(config.logit_cap)) : json()},
      {"attn_logit_softcapping",
       config.attention_cap != 0 ? json(shortest_number(config.attention_cap)) : json()}};
}

Description describe_gemma2(const StoredModel& model) {
  return describe_like_llama("Gemma2ForCausalLM", model.config, later_keys(model.config));
}

Description describe_gemma3(const StoredModel& model) {
  json keys = later_keys(model.config);
  keys["rope_local_base_freq"] = shortest_number(model.config.local_rope.value_or(model.config.rope).base);
  return describe_like_llama("Gemma3ForCausalLM", model.config, keys);
}

}  // namespace

const FamilyFormat kGemma{"gemma", read_gemma, read_llama_text, llama_text_files, describe_gemma};
const FamilyFormat kGemma2{"gemma2", read_gemma2, read_llama_text, llama_text_files, describe_gemma2};
const FamilyFormat kGemma3{"gemma3", read_gemma3, read_llama_text, llama_text_files, nullptr};
const FamilyFormat kGemma3Text{"gemma3_text", read_gemma3_text, read_llama_text, llama_text_files,
                               describe_gemma3};

}  // namespace tolka::formats::hf
