#include "formats/hf/bart_layers.h"

#include <cmath>

#include "core/error.h"

namespace tolka::formats::hf {
namespace {

model::StackConfig read_stack(const Settings& settings, const std::string& side, int width) {
  model::StackConfig stack;
  stack.layers = settings.integer(side + "_layers", 1, kMaxLayers);
  read_heads(settings, side + "_attention_heads", width, stack);
  stack.hidden_width = settings.integer(side + "_ffn_dim", 1, kMaxWidth);
  stack.vocabulary = settings.integer("vocab_size", 2, kMaxVocabulary);
  return stack;
}

}  // namespace

model::Config read_bart_sizes(const Settings& settings, const std::string& positions_key, bool scaled) {
  model::Config config;
  config.width = settings.integer("d_model", 1, kMaxWidth);
  config.encoder = read_stack(settings, "encoder", config.width);
  config.decoder = read_stack(settings, "decoder", config.width);
  config.max_positions = settings.integer(positions_key, 8, max_table_positions(config.width), 1024);
  if (settings.flag("scale_embedding", scaled))
    config.embedding_scale = std::sqrt(static_cast<float>(config.width));
  config.tie_output = settings.flag("tie_word_embeddings", true);
  return config;
}

nlohmann::json describe_bart_sizes(const model::Config& config, const std::string& positions_key) {
  nlohmann::json keys{{"d_model", config.width},
                      {"vocab_size", config.decoder.vocabulary},
                      {positions_key, config.max_positions},
                      {"activation_function", name_of(config.activation)},
                      {"scale_embedding", config.embedding_scale != 1},
                      {"tie_word_embeddings", config.tie_output}};
  for (const std::string side : {"encoder", "decoder"}) {
    const model::StackConfig& stack = side == "encoder" ? config.encoder : config.decoder;
    keys[side + "_layers"] = stack.layers;
    keys[side + "_attention_heads"] = stack.heads;
    keys[side + "_ffn_dim"] = stack.hidden_width;
  }
  return keys;
}

std::vector<NameRule> bart_layer_names(const Layout& positions, const Layout& keys) {
  std::vector<NameRule> rules;
  for (const char* side : {"encoder", "decoder"}) {
    const auto add = [&](const std::string& ours, const std::string& theirs, const Layout& layout = {}) {
      rules.push_back({fmt::format("{}.{}", side, ours), {fmt::format("model.{}.{}", side, theirs)}, layout});
    };
    const auto add_attention = [&](const std::string& ours, const std::string& theirs) {
      add(ours + ".query", theirs + ".q_proj");
      add(ours + ".key", theirs + ".k_proj", keys);
      add(ours + ".value", theirs + ".v_proj");
      add(ours + ".out", theirs + ".out_proj");
      add(ours + ".norm", theirs + "_layer_norm");
    };
    add("positions", "embed_positions", positions);
    add("embedding_norm", "layernorm_embedding");
    add_attention("#.self", "layers.#.self_attn");
    add_attention("#.cross", "layers.#.encoder_attn");
    add("#.feed_forward.in", "layers.#.fc1");
    add("#.feed_forward.out", "layers.#.fc2");
    add("#.feed_forward.norm", "layers.#.final_layer_norm");
    add("norm", "layer_norm");
  }
  return rules;
}

}  // namespace tolka::formats::hf
