// GPT2LMHeadModel.

#include "core/error.h"
#include "formats/hf/family.h"
#include "formats/tokenizer_files.h"

namespace tolka::formats::hf {
namespace {

std::vector<NameRule> names(bool tied) {
  std::vector<NameRule> rules{{"output", {"lm_head"}},
                              {"decoder.positions", {"transformer.wpe"}},
                              {"decoder.norm", {"transformer.ln_f"}},
                              {"decoder.embedding", {"transformer.wte"}}};
  if (tied) rules.back().theirs.emplace_back("lm_head");
  // The layers' matrices are Conv1D modules, which keep them as [inputs, outputs].
  const auto add = [&](const std::string& ours, const std::string& theirs, int part = 0, int parts = 1) {
    rules.push_back({"decoder.#." + ours, {"transformer.h.#." + theirs}, {/*transposed=*/true, part, parts}});
  };
  add("self.norm", "ln_1");
  add("self.query", "attn.c_attn", 0, 3);
  add("self.key", "attn.c_attn", 1, 3);
  add("self.value", "attn.c_attn", 2, 3);
  add("self.out", "attn.c_proj");
  add("feed_forward.norm", "ln_2");
  add("feed_forward.in", "mlp.c_fc");
  add("feed_forward.out", "mlp.c_proj");
  return rules;
}

Family read_config(const Settings& settings) {
  require_values(settings, {{"scale_attn_by_inverse_layer_idx", false}, {"add_cross_attention", false}});
  model::Config config;
  config.width = settings.integer("n_embd", 1, kMaxWidth);
  model::StackConfig& stack = config.decoder;
  stack.layers = settings.integer("n_layer", 1, kMaxLayers);
  read_heads(settings, "n_head", config.width, stack);
  stack.hidden_width = settings.integer("n_inner", 1, kMaxWidth, 4 * config.width);
  stack.vocabulary = settings.integer("vocab_size", 2, kMaxVocabulary);
  config.max_positions = settings.integer("n_positions", 8, kMaxPositions, 1024);
  config.norm_place = model::NormPlace::kBeforeSublayer;
  config.norm_epsilon = settings.number("layer_norm_epsilon", 0, 1, 1e-5F);
  config.activation = read_activation(settings, "activation_function", "gelu_new");
  config.positions = model::Positions::kLearned;
  config.scale_attention = settings.flag("scale_attn_weights", true);
  config.tie_output = settings.flag("tie_word_embeddings", true);
  return {config, names(config.tie_output), "", "transformer."};
}

void read_text_files(const Path& folder, const Settings& /*config*/, const Settings& /*generation*/,
                     StoredModel& model) {
  model.tokenizer_files.kind = TokenizerKind::kBytePairs;
  read_tokenizers(folder, model);
}

WantedFiles text_files() {
  return {
      {"tokenizer.json"}, {"vocab.json"}, {"merges.txt"}, {"special_tokens_map.json"}, {"added_tokens.json"}};
}

Description describe(const StoredModel& model) {
  const model::Config& config = model.config;
  return {{{"architectures", {"GPT2LMHeadModel"}},
           {"n_embd", config.width},
           {"n_layer", config.decoder.layers},
           {"n_head", config.decoder.heads},
           {"n_inner", config.decoder.hidden_width},
           {"vocab_size", config.decoder.vocabulary},
           {"n_positions", config.max_positions},
           {"layer_norm_epsilon", shortest_number(config.norm_epsilon)},
           {"activation_function", name_of(config.activation)},
           {"scale_attn_weights", config.scale_attention},
           {"tie_word_embeddings", config.tie_output}},
          {{"tokenizer_class", "GPT2Tokenizer"}}};
}

}  // namespace

const FamilyFormat kGpt2{"gpt2", read_config, read_text_files, text_files, describe};

}  // namespace tolka::formats::hf
