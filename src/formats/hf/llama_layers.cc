#include "formats/hf/llama_layers.h"

#include <algorithm>

#include "core/error.h"
#include "formats/hf/rope.h"
#include "formats/hf/tokenizers.h"

namespace tolka::formats::hf {
namespace {

constexpr const char* kGlobal = "full_attention";
constexpr const char* kLocal = "sliding_attention";

}  // namespace

Family with_llama_names(model::Config config, const Biases& biases) {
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

model::Config read_llama_sizes(const Settings& settings, int usual_positions, int usual_head_size,
                               bool may_be_partial) {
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
  config.rope = read_rope(settings, stack.head_size, may_be_partial, usual_positions);
  config.tie_output = settings.flag("tie_word_embeddings", false);
  return config;
}

void read_window(const Settings& settings, model::Config& config, int first_layer, int period) {
  constexpr int kUsualWindow = 4096;
  const int window =
      settings.integer("sliding_window", 1, INT32_MAX,
                       settings.values().contains("sliding_window") ? INT32_MAX : kUsualWindow);
  // With a RoPE of their own, the layers differ even if no text can outgrow the window.
  if (window >= config.max_positions && !config.local_rope) return;
  const size_t layers = config.decoder.layers;
  std::vector<std::string> types(std::min<size_t>(first_layer, layers), kGlobal);
  types.resize(layers, kLocal);
  for (size_t i = period; period > 0 && i <= layers; i += period) types[i - 1] = kGlobal;
  if (settings.has("layer_types")) types = settings.texts("layer_types");
  const size_t local = std::count(types.begin(), types.end(), kLocal);
  if (types.size() != layers || local + std::count(types.begin(), types.end(), kGlobal) != layers)
    settings.refuse("layer_types", "must give each layer as full_attention or sliding_attention");
  if (local == 0) return;
  config.window = std::min(window, config.max_positions);
  for (size_t i = 0; i < layers; ++i) {
    if (types[i] == kGlobal) config.global_layers.push_back(static_cast<int>(i));
  }
}

void read_llama_text(const Path& folder, const Settings& /*config*/, const Settings& /*generation*/,
                     StoredModel& model) {
  require(std::filesystem::exists(folder / "tokenizer.json"),
          "{} has no tokenizer.json; copy it from the model that this one was made from, or load the "
          "tokenizer in "
          "transformers and save it",
          folder.string());
  read_any_tokenizer(folder, {}, model);
  read_frame(folder, model);
}

WantedFiles llama_text_files() {
  return {{"tokenizer.json"}, {"chat_template.jinja"}};
}

Description describe_like_llama(const char* architecture, const model::Config& config,
                                const nlohmann::json& more) {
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
                      {"tie_word_embeddings", config.tie_output}};
  keys.update(describe_rope(config.rope, config.max_positions));
  for (int i = 0; i < config.decoder.layers && !config.global_layers.empty(); ++i)
    keys["layer_types"].push_back(config.layer(true, i).window > 0 ? kLocal : kGlobal);
  keys.update(more);
  return {keys, {{"tokenizer_class", "PreTrainedTokenizerFast"}}};
}

}  // namespace tolka::formats::hf
