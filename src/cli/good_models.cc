#include "cli/good_models.h"

#include "api/languages.h"
#include "core/error.h"

namespace tolka::cli {
namespace {

// The pairs that have a good OPUS-MT model of their own, which is several times as fast as NLLB.
constexpr std::string_view kOpusPairs =
    "en-cs en-da en-de en-es en-et en-fi en-fr en-hu en-it en-nl en-ro en-ru en-sk en-sv en-uk "
    "ar-en cs-en da-en de-en es-en et-en fi-en fr-en hu-en id-en it-en nl-en pl-en ru-en sk-en sv-en tr-en "
    "uk-en vi-en zh-en de-es de-fr es-de es-fr fr-de fr-es";

api::Locale locale_of(const std::string& code) {
  const std::optional<api::Locale> locale = api::parse_locale(code);
  require<OptionError>(locale && locale->known != nullptr,
                       "no model is given, and '{}' is no language that Tolka knows; give a code such as de",
                       printable(code));
  return *locale;
}

Advice opus_model(const api::Locale& source, const api::Locale& target) {
  return {{"-m", fmt::format("Helsinki-NLP/opus-mt-{}-{}", source.language, target.language)},
          fmt::format("translates {} into {}", source.known->name, target.known->name)};
}

Advice nllb() {
  return {{"-m", "facebook/nllb-200-distilled-600M"},
          "translates among 200 languages, and is licensed for non-commercial use"};
}

}  // namespace

Advice good_translator(const std::string& from, const std::string& to, bool detects) {
  const bool is_from_english = from.empty() || (from != "auto" && locale_of(from).language == "en");
  const std::string target_code = !to.empty() ? to : is_from_english ? "de" : "en";
  const api::Locale target = locale_of(target_code);
  const std::string source_code = !from.empty()             ? from
                                  : target.language != "en" ? "en"
                                  : detects                 ? "auto"
                                                            : "de";
  Advice advice = nllb();
  if (source_code != "auto") {
    const api::Locale source = locale_of(source_code);
    const std::string pair = source.language + "-" + target.language;
    if (pair.size() == 5 && kOpusPairs.find(pair) != std::string_view::npos)
      advice = opus_model(source, target);
  }
  if (from.empty()) advice.words.insert(advice.words.end(), {"--from", source_code});
  if (to.empty()) advice.words.insert(advice.words.end(), {"--to", target_code});
  if (from.empty() || to.empty())
    advice.purpose += " (for other languages, give --from and --to and no model)";
  return advice;
}

Advice good_translator() {
  return opus_model(locale_of("en"), locale_of("de"));
}

Advice good_language_model() {
  return {{"-m", "HuggingFaceTB/SmolLM2-135M-Instruct"}, "is a small language model for English"};
}

Advice good_embedder() {
  return {{"-m", "sentence-transformers/all-MiniLM-L6-v2"},
          "embeds English (for other languages, take "
          "sentence-transformers/paraphrase-multilingual-MiniLM-L12-v2)"};
}

Advice good_reranker() {
  return {{"-m", "cross-encoder/ms-marco-MiniLM-L6-v2"}, "ranks English passages"};
}

Advice good_transcriber() {
  return {{"-m", "openai/whisper-small"}, "transcribes 99 languages"};
}

}  // namespace tolka::cli
