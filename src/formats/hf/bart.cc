// BART, mBART, Pegasus, and M2M-100, whose form NLLB has too.

#include "core/error.h"
#include "formats/hf/bart_layers.h"
#include "formats/hf/tokenizers.h"
#include "formats/language_tokens.h"

namespace tolka::formats::hf {
namespace {

constexpr const char* kPositionsKey = "max_position_embeddings";
// fairseq counts positions from after the id of its padding token.
constexpr int kFirstPosition = 2;

Family with_names(model::Config config) {
  config.share_embeddings = config.tie_output;
  std::vector<NameRule> rules = bart_layer_names(after_rows(kFirstPosition));
  rules.push_back({"output", {"lm_head"}});
  if (config.tie_output) {
    rules.push_back(
        {"decoder.embedding",
         {"model.shared", "model.decoder.embed_tokens", "model.encoder.embed_tokens", "lm_head"}});
  } else {
    rules.push_back({"encoder.embedding", {"model.encoder.embed_tokens", "model.shared"}});
    rules.push_back({"decoder.embedding", {"model.decoder.embed_tokens", "model.shared"}});
  }
  return {config, rules, "final_logits_bias", "model.", /*stores_aliases=*/!config.tie_output};
}

Family read_with_norms(const Settings& settings, model::NormPlace place) {
  // Older configs carry these switches, which transformers now sets by the family.
  const bool before = place == model::NormPlace::kBeforeSublayer;
  require_values(settings, {{"normalize_before", before},
                            {"add_final_layer_norm", before},
                            {"normalize_embedding", true},
                            {"static_position_embeddings", false},
                            {"extra_pos_embeddings", kFirstPosition}});
  model::Config config = read_bart_sizes(settings, kPositionsKey);
  config.activation = read_activation(settings, "activation_function", "gelu");
  config.norm_place = place;
  config.positions = model::Positions::kLearned;
  config.embedding_norm = true;
  config.output_bias = true;
  return with_names(config);
}

Family read_bart(const Settings& settings) {
  return read_with_norms(settings, model::NormPlace::kAfterResidual);
}

Family read_mbart(const Settings& settings) {
  return read_with_norms(settings, model::NormPlace::kBeforeSublayer);
}

Family read_m2m(const Settings& settings) {
  model::Config config = read_bart_sizes(settings, kPositionsKey, /*scaled=*/true);
  if (config.width % 2 != 0) settings.refuse("d_model", "must be even");
  config.activation = read_activation(settings, "activation_function", "relu");
  config.norm_place = model::NormPlace::kBeforeSublayer;
  config.sinusoids = {/*reach_slowest=*/true, settings.integer("pad_token_id", 0, kMaxPositions - 1, 1) + 1};
  return with_names(config);
}

Family read_pegasus(const Settings& settings) {
  require_values(settings, {{"normalize_before", true},
                            {"add_final_layer_norm", true},
                            {"normalize_embedding", false},
                            {"static_position_embeddings", true}});
  model::Config config = read_bart_sizes(settings, kPositionsKey);
  config.activation = read_activation(settings, "activation_function", "gelu");
  config.norm_place = model::NormPlace::kBeforeSublayer;
  config.output_bias = true;
  return with_names(config);
}

void read_pegasus_text(const Path& folder, const Settings& /*config*/, const Settings& /*generation*/,
                       StoredModel& model) {
  if (std::filesystem::exists(folder / "tokenizer.json")) {
    read_any_tokenizer(folder, {}, model);
  } else {
    read_pegasus_pieces(folder, model);
  }
}

WantedFiles pegasus_files() {
  return {{"tokenizer.json", "spiece.model"}};
}

void read_bart_text(const Path& folder, const Settings& /*config*/, const Settings& /*generation*/,
                    StoredModel& model) {
  read_any_tokenizer(folder, {}, model);
  read_frame(folder, model);
}

// The defaults are the tokenizer's source language, and the target language that generate() would force.
void use_language_tokens(LanguageTokens place, const std::string& usual_source, const Settings& options,
                         StoredModel& model) {
  if (options.flag("legacy_behaviour", false)) options.refuse("legacy_behaviour", "only false is supported");
  Languages& languages = model.languages;
  languages = {false, {}, options.text("src_lang", usual_source), options.text("tgt_lang", ""), place};
  const std::vector<int> forced = place == LanguageTokens::kAfterSource ? std::vector<int>{model.rules.start}
                                                                        : model.search.controls.prefix;
  const std::vector<std::string>& pieces = model.target_tokenizer->pieces();
  if (forced.empty() || static_cast<size_t>(forced.front()) >= pieces.size()) return;
  if (const std::string_view code = language_of_token(pieces[forced.front()]); !code.empty())
    languages.target = code;
}

// mBART-50's languages follow those of the first mBART.
constexpr const char* kFirstLanguages =
    "ar_AR cs_CZ de_DE en_XX es_XX et_EE fi_FI fr_XX gu_IN hi_IN it_IT ja_XX kk_KZ ko_KR lt_LT lv_LV my_MM "
    "ne_NP nl_XX ro_RO ru_RU si_LK tr_TR vi_VN zh_CN";
constexpr const char* kLaterLanguages =
    " af_ZA az_AZ bn_IN fa_IR he_IL hr_HR id_ID ka_GE km_KH mk_MK ml_IN mn_MN mr_IN pl_PL ps_AF pt_XX sv_SE "
    "sw_KE ta_IN te_IN th_TH tl_XX uk_UA ur_PK xh_ZA gl_ES sl_SI";

void read_mbart_text(const Path& folder, const Settings& config, const Settings& /*generation*/,
                     StoredModel& model) {
  const Settings options = Settings::read_optional(folder / "tokenizer_config.json");
  const std::string type = options.text("tokenizer_class", config.text("tokenizer_class", "MBartTokenizer"));
  const bool has_fifty = type.rfind("MBart50", 0) == 0;
  std::string languages;
  if (type.rfind("MBart", 0) == 0)
    languages = std::string(kFirstLanguages) + (has_fifty ? kLaterLanguages : "");
  read_any_tokenizer(folder, languages, model);
  if (!model.source_tokenizer->find("en_XX")) return read_frame(folder, model);
  use_language_tokens(has_fifty ? LanguageTokens::kBeforeSource : LanguageTokens::kAfterSource, "en_XX",
                      options, model);
}

void read_m2m_text(const Path& folder, const Settings& /*config*/, const Settings& /*generation*/,
                   StoredModel& model) {
  namespace fs = std::filesystem;
  require(
      fs::exists(folder / "tokenizer.json") || fs::exists(folder / "vocab.json"),
      "{} has neither tokenizer.json nor vocab.json; copy the tokenizer's files from the model that this one "
      "was made from",
      folder.string());
  read_any_tokenizer(folder, {}, model);
  const bool is_nllb = model.source_tokenizer->find("eng_Latn").has_value();
  if (!is_nllb && !model.source_tokenizer->find("__en__")) return read_frame(folder, model);
  const Settings options = Settings::read_optional(folder / "tokenizer_config.json");
  // SMaLL-100 has M2M-100's files, but wants the target's language in front of the source.
  if (options.text("tokenizer_class", "").rfind("SMALL100", 0) == 0)
    options.refuse("tokenizer_class", "that tokenizer is not supported");
  use_language_tokens(LanguageTokens::kBeforeSource, is_nllb ? "eng_Latn" : "en", options, model);
}

Description describe_as(const char* architecture, const char* tokenizer, const StoredModel& model) {
  const model::Config& config = model.config;
  Description description{describe_bart_sizes(config, kPositionsKey), {{"tokenizer_class", tokenizer}}};
  description.config.update({{"architectures", {architecture}},
                             {"tie_word_embeddings", config.tie_output && config.share_embeddings},
                             {"pad_token_id", model.target_tokenizer->find("<pad>").value_or(1)},
                             {"bos_token_id", model.target_tokenizer->find("<s>").value_or(0)},
                             {"forced_eos_token_id", nullptr}});
  if (model.languages.tokens == LanguageTokens::kNone) return description;
  if (!model.languages.source.empty()) description.tokenizer["src_lang"] = model.languages.source;
  if (!model.languages.target.empty()) description.tokenizer["tgt_lang"] = model.languages.target;
  return description;
}

Description describe_bart(const StoredModel& model) {
  return describe_as("BartForConditionalGeneration", "BartTokenizer", model);
}

Description describe_pegasus(const StoredModel& model) {
  return describe_as("PegasusForConditionalGeneration", "PegasusTokenizer", model);
}

Description describe_mbart(const StoredModel& model) {
  const bool has_fifty = model.languages.tokens == LanguageTokens::kBeforeSource;
  return describe_as("MBartForConditionalGeneration", has_fifty ? "MBart50Tokenizer" : "MBartTokenizer",
                     model);
}

Description describe_m2m(const StoredModel& model) {
  const bool is_nllb = model.source_tokenizer->find("eng_Latn").has_value();
  return describe_as("M2M100ForConditionalGeneration", is_nllb ? "NllbTokenizer" : "M2M100Tokenizer", model);
}

}  // namespace

const FamilyFormat kBart{"bart", read_bart, read_bart_text, any_tokenizer_files, describe_bart};
const FamilyFormat kMbart{"mbart", read_mbart, read_mbart_text, any_tokenizer_files, describe_mbart};
const FamilyFormat kPegasus{"pegasus", read_pegasus, read_pegasus_text, pegasus_files, describe_pegasus};
const FamilyFormat kM2m100{"m2m_100", read_m2m, read_m2m_text, any_tokenizer_files, describe_m2m};

}  // namespace tolka::formats::hf
