// Llama, Mistral, Qwen 2 and Qwen 3.

#include <algorithm>

#include "core/error.h"
#include "formats/hf/tokenizers.h"

namespace tolka::formats::hf {
namespace {

constexpr const char* kGlobal = "full_attention";
constexpr const char* kLocal = "sliding_attention";

struct Biases {
  bool inputs = false;  // Of attention: the queries, keys and values.
  bool attention_output = false;
  bool feed_forward = false;
};

Family with_names(model::Config config, const Biases& biases) {
  config.biases = biases.attention_output || biases.feed_forward;
  config.input_biases = biases.inputs && !config.biases;
  std::vector<NameRule> rules{{"output", {"lm_head"}},
                              {"decoder.norm", {"model.norm"}, without_bias()},
                              {"decoder.embedding", {"model.embed_tokens"}}};
  if (config.tie_output) rules.back().theirs.emplace_back("lm_head");
  const auto add = [&](const std::string& ours, const std::string& theirs, bool has_bias = false) {
    rules.push_back(
        {"decoder.#." + ours, {"model.layers.#." + theirs}, has_bias ? Layout() : without_bias()});
  };
  add("self.norm", "input_layernorm");
  add("self.query", "self_attn.q_proj", biases.inputs);
  add("self.key", "self_attn.k_proj", biases.inputs);
  add("self.value", "self_attn.v_proj", biases.inputs);
  add("self.query_norm", "self_attn.q_norm");
  add("self.key_norm", "self_attn.k_norm");
  add("self.out", "self_attn.o_proj", biases.attention_output);
  add("feed_forward.norm", "post_attention_layernorm");
  add("feed_forward.gate", "mlp.gate_proj", biases.feed_forward);
  add("feed_forward.in", "mlp.up_proj", biases.feed_forward);
  add("feed_forward.out", "mlp.down_proj", biases.feed_forward);
  return {config, rules, "", "model."};
}

model::RopeConfig read_rope(const Settings& settings, int positions) {
  constexpr float kMaxFactor = 1e6F;
  const std::string key =
      settings.section("rope_scaling").values().empty() ? "rope_parameters" : "rope_scaling";
  const Settings rope = settings.section(key);
  for (const nlohmann::json& value : rope.values()) {
    if (value.is_object()) settings.refuse(key, "all layers must have the same RoPE settings");
  }
  require_values(settings, {{"partial_rotary_factor", 1}, {"rope_interleaved", false}});
  require_values(rope, {{"partial_rotary_factor", 1}});
  model::RopeConfig config;
  config.base = (rope.has("rope_theta") ? rope : settings).number("rope_theta", 1, kMaxRopeBase, config.base);
  const std::string type_key = rope.has("rope_type") ? "rope_type" : "type";
  const std::string type = rope.text(type_key, "default");
  // Dynamic scaling starts only beyond max_position_embeddings.
  if (type == "default" || type == "dynamic") return config;
  if (type != "linear" && type != "llama3")
    rope.refuse(type_key, fmt::format("{} supports only default, linear, dynamic and llama3", key));
  const auto factor = [&](const char* name, float least) {
    if (!rope.has(name)) rope.refuse(name, fmt::format("{} needs it for {}", key, type));
    return rope.number(name, least, kMaxFactor, 0);
  };
  config.scaling_factor = factor("factor", 1);
  if (type == "linear") return config;
  const std::string trained = "original_max_position_embeddings";
  config.original_max_positions =
      (settings.has(trained) ? settings : rope).integer(trained, 1, kMaxRopePositions, positions);
  config.low_freq_factor = factor("low_freq_factor", 0);
  config.high_freq_factor = factor("high_freq_factor", 0);
  if (config.high_freq_factor <= config.low_freq_factor)
    rope.refuse("high_freq_factor", "must be above low_freq_factor");
  return config;
}

// A head size of 0 stands for an equal share of the width.
model::Config read_common(const Settings& settings, int usual_positions, int usual_head_size = 0) {
  model::Config config;
  config.width = settings.integer("hidden_size", 1, kMaxWidth);
  model::StackConfig& stack = config.decoder;
  stack.layers = settings.integer("num_hidden_layers", 1, kMaxLayers);
  if (settings.has("head_dim") || usual_head_size > 0) {
    stack.heads = settings.integer("num_attention_heads", 1, kMaxWidth / ops::kMaxHeadSize);
    stack.head_size = settings.integer("head_dim", ops::kMinHeadSize, ops::kMaxHeadSize, usual_head_size);
  } else {
    read_heads(settings, "num_attention_heads", config.width, stack);
  }
  if (stack.head_size % 2 != 0) {
    settings.refuse(settings.has("head_dim") ? "head_dim" : "num_attention_heads",
                    "rotary positions need heads of an even size");
  }
  stack.kv_heads = settings.integer("num_key_value_heads", 1, stack.heads, stack.heads);
  if (stack.heads % stack.kv_heads != 0)
    settings.refuse("num_key_value_heads", "must divide num_attention_heads");
  stack.hidden_width = settings.integer("intermediate_size", 1, kMaxWidth);
  stack.vocabulary = settings.integer("vocab_size", 2, kMaxVocabulary);
  config.max_positions =
      std::min(settings.integer("max_position_embeddings", 8, INT32_MAX, usual_positions), kMaxRopePositions);
  config.norm = ops::NormKind::kRms;
  config.norm_place = model::NormPlace::kBeforeSublayer;
  config.norm_epsilon = settings.number("rms_norm_eps", 0, 1, 1e-6F);
  config.activation = read_activation(settings, "hidden_act", "silu");
  config.gated = true;
  config.positions = model::Positions::kRope;
  config.rope = read_rope(settings, config.max_positions);
  config.tie_output = settings.flag("tie_word_embeddings", false);
  return config;
}

// Unless layer_types says otherwise, the layers from `first_layer` on have the window.
void read_window(const Settings& settings, model::Config& config, int first_layer) {
  constexpr int kUsualWindow = 4096;
  const int window =
      settings.integer("sliding_window", 1, INT32_MAX,
                       settings.values().contains("sliding_window") ? INT32_MAX : kUsualWindow);
  if (window >= config.max_positions) return;
  const size_t layers = config.decoder.layers;
  std::vector<std::string> types(std::min<size_t>(first_layer, layers), kGlobal);
  types.resize(layers, kLocal);
  if (settings.has("layer_types")) types = settings.texts("layer_types");
  const size_t local = std::count(types.begin(), types.end(), kLocal);
  if (types.size() != layers || local + std::count(types.begin(), types.end(), kGlobal) != layers)
    settings.refuse("layer_types", "must give each layer as full_attention or sliding_attention");
  if (local == 0) return;
  config.window = window;
  for (size_t i = 0; i < layers; ++i) {
    if (types[i] == kGlobal) config.global_layers.push_back(static_cast<int>(i));
  }
}

Family read_llama(const Settings& settings) {
  const bool attention = settings.flag("attention_bias", false);
  return with_names(read_common(settings, 2048), {attention, attention, settings.flag("mlp_bias", false)});
}

Family read_mistral(const Settings& settings) {
  model::Config config = read_common(settings, 1 << 17);
  read_window(settings, config, 0);
  return with_names(config, {});
}

model::Config read_qwen(const Settings& settings, int usual_head_size) {
  model::Config config = read_common(settings, 1 << 15, usual_head_size);
  if (settings.flag("use_sliding_window", false))
    read_window(settings, config, settings.integer("max_window_layers", 0, INT32_MAX, 28));
  return config;
}

Family read_qwen2(const Settings& settings) {
  return with_names(read_qwen(settings, 0), {true, false, false});
}

Family read_qwen3(const Settings& settings) {
  model::Config config = read_qwen(settings, 128);
  config.head_norms = true;
  const bool attention = settings.flag("attention_bias", false);
  return with_names(config, {attention, attention, false});
}

void read_text_files(const Path& folder, const Settings& /*config*/, const Settings& /*generation*/,
                     StoredModel& model) {
  require(std::filesystem::exists(folder / "tokenizer.json"),
          "{} has no tokenizer.json; copy it from the model that this one was made from, or load the "
          "tokenizer in "
          "transformers and save it",
          folder.string());
  read_any_tokenizer(folder, {}, model);
  read_frame(folder, model);
}

WantedFiles text_files() {
  return {{"tokenizer.json"}};
}

Description describe_as(const char* architecture, const model::Config& config, const nlohmann::json& more) {
  const model::RopeConfig& rope = config.rope;
  // transformers 4 and 5 both read these spellings.
  nlohmann::json keys{{"architectures", {architecture}},
                      {"hidden_size", config.width},
                      {"num_hidden_layers", config.decoder.layers},
                      {"num_attention_heads", config.decoder.heads},
                      {"num_key_value_heads", config.decoder.kv_heads},
                      {"head_dim", config.decoder.head_size},
                      {"intermediate_size", config.decoder.hidden_width},
                      {"vocab_size", config.decoder.vocabulary},
                      {"max_position_embeddings", config.max_positions},
                      {"rms_norm_eps", shortest_number(config.norm_epsilon)},
                      {"hidden_act", name_of(config.activation)},
                      {"rope_theta", shortest_number(rope.base)},
                      {"tie_word_embeddings", config.tie_output}};
  if (rope.original_max_positions > 0) {
    keys["rope_scaling"] = {{"rope_type", "llama3"},
                            {"factor", static_cast<double>(rope.scaling_factor)},
                            {"original_max_position_embeddings", rope.original_max_positions},
                            {"low_freq_factor", static_cast<double>(rope.low_freq_factor)},
                            {"high_freq_factor", static_cast<double>(rope.high_freq_factor)}};
  } else if (rope.scaling_factor != 1) {
    keys["rope_scaling"] = {{"rope_type", "linear"}, {"factor", static_cast<double>(rope.scaling_factor)}};
  }
  for (int i = 0; i < config.decoder.layers && !config.global_layers.empty(); ++i)
    keys["layer_types"].push_back(config.layer(true, i).window > 0 ? kLocal : kGlobal);
  keys.update(more);
  return {keys, {{"tokenizer_class", "PreTrainedTokenizerFast"}}};
}

Description describe_llama(const StoredModel& model) {
  const model::Config& config = model.config;
  return describe_as("LlamaForCausalLM", config,
                     {{"attention_bias", config.biases}, {"mlp_bias", config.biases}});
}

Description describe_mistral(const StoredModel& model) {
  return describe_as("MistralForCausalLM", model.config, {{"sliding_window", model.config.window}});
}

nlohmann::json qwen_window(const model::Config& config) {
  if (config.window == 0) return {{"use_sliding_window", false}};
  return {{"use_sliding_window", true}, {"sliding_window", config.window}, {"max_window_layers", 0}};
}

Description describe_qwen2(const StoredModel& model) {
  return describe_as("Qwen2ForCausalLM", model.config, qwen_window(model.config));
}

Description describe_qwen3(const StoredModel& model) {
  Description description = describe_as("Qwen3ForCausalLM", model.config, qwen_window(model.config));
  description.config["attention_bias"] = model.config.biases;
  return description;
}

}  // namespace

const FamilyFormat kLlama{"llama", read_llama, read_text_files, text_files, describe_llama};
const FamilyFormat kMistral{"mistral", read_mistral, read_text_files, text_files, describe_mistral};
const FamilyFormat kQwen2{"qwen2", read_qwen2, read_text_files, text_files, describe_qwen2};
const FamilyFormat kQwen3{"qwen3", read_qwen3, read_text_files, text_files, describe_qwen3};

}  // namespace tolka::formats::hf
