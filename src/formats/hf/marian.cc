// MarianMTModel: the OPUS-MT translators.

#include <cmath>

#include "core/error.h"
#include "formats/hf/family.h"
#include "formats/hf/generation.h"
#include "formats/tokenizer_files.h"

namespace tolka::formats::hf {
namespace {

model::StackConfig read_stack(const Settings& config, const std::string& side, int width, int vocabulary) {
  model::StackConfig stack;
  stack.layers = config.integer(side + "_layers", 1, kMaxLayers);
  read_heads(config, side + "_attention_heads", width, stack);
  stack.hidden_width = config.integer(side + "_ffn_dim", 1, kMaxWidth);
  stack.vocabulary = vocabulary;
  return stack;
}

std::vector<NameRule> names(const model::Config& config) {
  std::vector<NameRule> rules{{"output", {"lm_head"}},
                              {"encoder.embedding", {"model.encoder.embed_tokens"}},
                              {"decoder.embedding", {"model.decoder.embed_tokens"}}};
  std::vector<std::string>& table = rules.back().theirs;
  if (config.share_embeddings)
    table = {"model.shared", "model.decoder.embed_tokens", "model.encoder.embed_tokens"};
  if (config.tie_output) table.emplace_back("lm_head");
  static constexpr std::pair<const char*, const char*> kLayerNames[] = {
      {"self.query", "self_attn.q_proj"},
      {"self.key", "self_attn.k_proj"},
      {"self.value", "self_attn.v_proj"},
      {"self.out", "self_attn.out_proj"},
      {"self.norm", "self_attn_layer_norm"},
      {"cross.query", "encoder_attn.q_proj"},
      {"cross.key", "encoder_attn.k_proj"},
      {"cross.value", "encoder_attn.v_proj"},
      {"cross.out", "encoder_attn.out_proj"},
      {"cross.norm", "encoder_attn_layer_norm"},
      {"feed_forward.in", "fc1"},
      {"feed_forward.out", "fc2"},
      {"feed_forward.norm", "final_layer_norm"}};
  for (const char* side : {"encoder", "decoder"}) {
    for (const auto& [ours, theirs] : kLayerNames) {
      rules.push_back(
          {fmt::format("{}.#.{}", side, ours), {fmt::format("model.{}.layers.#.{}", side, theirs)}});
    }
  }
  return rules;
}

Family read_config(const Settings& settings) {
  // Older configs carry these switches, which Marian models in transformers never turn on.
  for (const char* key : {"normalize_before", "normalize_embedding", "add_final_layer_norm"}) {
    if (settings.flag(key, false)) settings.refuse(key, "only false is supported");
  }
  if (!settings.flag("static_position_embeddings", true)) {
    settings.refuse("static_position_embeddings", "only true is supported");
  }
  model::Config config;
  config.width = settings.integer("d_model", 1, kMaxWidth);
  config.share_embeddings = settings.flag("share_encoder_decoder_embeddings", true);
  config.tie_output = settings.flag("tie_word_embeddings", true);
  const int vocabulary = settings.integer("vocab_size", 2, kMaxVocabulary);
  config.encoder = read_stack(settings, "encoder", config.width, vocabulary);
  config.decoder = read_stack(settings, "decoder", config.width,
                              config.share_embeddings
                                  ? vocabulary
                                  : settings.integer("decoder_vocab_size", 2, kMaxVocabulary, vocabulary));
  config.max_positions = settings.integer("max_position_embeddings", 8, kMaxPositions, 1024);
  config.activation =
      activation_named(settings.text("activation_function", "gelu"), settings, "activation_function");
  if (settings.flag("scale_embedding", false))
    config.embedding_scale = std::sqrt(static_cast<float>(config.width));
  config.output_bias = true;
  return {config, names(config), "final_logits_bias", "", /*stores_aliases=*/!config.tie_output};
}

void read_text_files(const Path& folder, const Settings& config, const Settings& /*generation*/,
                     StoredModel& model) {
  const Settings options = Settings::read_optional(folder / "tokenizer_config.json");
  model.tokenizer_files = {
      TokenizerKind::kMarian,
      options.flag("separate_vocabs", std::filesystem::exists(folder / "target_vocab.json")),
      options.flag("clean_up_tokenization_spaces", false),
      {}};
  read_tokenizers(folder, model);
  model.languages.source = options.text("source_lang", "");
  model.languages.target = options.text("target_lang", "");
  // Marian itself has no padding token. transformers appends one, which was never trained not to be chosen.
  if (config.has("pad_token_id")) {
    const int pad = config.integer("pad_token_id", 0, kMaxVocabulary);
    if (pad < model.config.decoder.vocabulary) ban(pad, model.rules);
  }
}

Description describe(const StoredModel& model) {
  const model::Config& config = model.config;
  const std::optional<int32_t> pad = model.target_tokenizer->find("<pad>");
  require(pad && *pad < config.encoder.vocabulary,
          "the vocabulary would need a <pad> that both sides have room for");
  Description description{{{"architectures", {"MarianMTModel"}},
                           {"d_model", config.width},
                           {"vocab_size", config.encoder.vocabulary},
                           {"decoder_vocab_size", config.decoder.vocabulary},
                           {"max_position_embeddings", config.max_positions},
                           {"activation_function", name_of(config.activation)},
                           {"scale_embedding", config.embedding_scale != 1},
                           {"share_encoder_decoder_embeddings", config.share_embeddings},
                           {"tie_word_embeddings", config.tie_output},
                           {"pad_token_id", pad.value_or(0)},
                           {"forced_eos_token_id", nullptr}},
                          {{"tokenizer_class", "MarianTokenizer"},
                           {"separate_vocabs", model.tokenizer_files.separate_vocabularies}}};
  for (const std::string side : {"encoder", "decoder"}) {
    const model::StackConfig& stack = side == "encoder" ? config.encoder : config.decoder;
    description.config[side + "_layers"] = stack.layers;
    description.config[side + "_attention_heads"] = stack.heads;
    description.config[side + "_ffn_dim"] = stack.hidden_width;
  }
  if (!model.languages.source.empty()) description.tokenizer["source_lang"] = model.languages.source;
  if (!model.languages.target.empty()) description.tokenizer["target_lang"] = model.languages.target;
  return description;
}

}  // namespace

const FamilyFormat kMarian{"marian", TokenizerKind::kMarian, read_config, read_text_files, describe};

}  // namespace tolka::formats::hf
