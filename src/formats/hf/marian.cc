// MarianMTModel: the OPUS-MT translators.

#include "core/error.h"
#include "formats/hf/added_tokens.h"
#include "formats/hf/bart_layers.h"
#include "formats/hf/generation.h"
#include "formats/tokenizer_files.h"

namespace tolka::formats::hf {
namespace {

constexpr const char* kPositionsKey = "max_position_embeddings";

std::vector<NameRule> names(const model::Config& config) {
  std::vector<NameRule> rules = bart_layer_names();
  rules.push_back({"output", {"lm_head"}});
  rules.push_back({"encoder.embedding", {"model.encoder.embed_tokens"}});
  rules.push_back({"decoder.embedding", {"model.decoder.embed_tokens"}});
  std::vector<std::string>& table = rules.back().theirs;
  if (config.share_embeddings)
    table = {"model.shared", "model.decoder.embed_tokens", "model.encoder.embed_tokens"};
  if (config.tie_output) table.emplace_back("lm_head");
  return rules;
}

Family read_config(const Settings& settings) {
  // Older configs carry these switches, which Marian models in transformers never turn.
  require_values(settings, {{"normalize_before", false},
                            {"normalize_embedding", false},
                            {"add_final_layer_norm", false},
                            {"static_position_embeddings", true}});
  model::Config config = read_bart_sizes(settings, kPositionsKey);
  config.share_embeddings = settings.flag("share_encoder_decoder_embeddings", true);
  if (!config.share_embeddings) {
    config.decoder.vocabulary =
        settings.integer("decoder_vocab_size", 2, kMaxVocabulary, config.encoder.vocabulary);
  }
  config.activation = read_activation(settings, "activation_function", "gelu");
  config.output_bias = true;
  return {config, names(config), "final_logits_bias", "model.", /*stores_aliases=*/!config.tie_output};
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
  read_added_tokens(folder, model);
  model.languages.source = options.text("source_lang", "");
  model.languages.target = options.text("target_lang", "");
  // Marian itself has no padding token. transformers appends one, which was never trained not to be chosen.
  if (config.has("pad_token_id")) {
    const int pad = config.integer("pad_token_id", 0, kMaxVocabulary);
    if (pad < model.config.decoder.vocabulary) ban(pad, model.rules);
  }
}

WantedFiles text_files() {
  return {{"source.spm"},        {"target.spm"},        {"vocab.json"},
          {"target_vocab.json"}, {"added_tokens.json"}, {"special_tokens_map.json"}};
}

Description describe(const StoredModel& model) {
  const model::Config& config = model.config;
  const std::optional<int32_t> pad = model.target_tokenizer->find("<pad>");
  require(pad && *pad < config.encoder.vocabulary,
          "the vocabulary would need a <pad> that both sides have room for");
  Description description{describe_bart_sizes(config, kPositionsKey),
                          {{"tokenizer_class", "MarianTokenizer"},
                           {"separate_vocabs", model.tokenizer_files.separate_vocabularies}}};
  description.config.update({{"architectures", {"MarianMTModel"}},
                             {"vocab_size", config.encoder.vocabulary},
                             {"decoder_vocab_size", config.decoder.vocabulary},
                             {"share_encoder_decoder_embeddings", config.share_embeddings},
                             {"pad_token_id", pad.value_or(0)},
                             {"forced_eos_token_id", nullptr}});
  if (!model.languages.source.empty()) description.tokenizer["source_lang"] = model.languages.source;
  if (!model.languages.target.empty()) description.tokenizer["target_lang"] = model.languages.target;
  return description;
}

}  // namespace

const FamilyFormat kMarian{"marian", read_config, read_text_files, text_files, describe};

}  // namespace tolka::formats::hf
