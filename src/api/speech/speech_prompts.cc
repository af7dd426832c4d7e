#include "api/speech/speech_prompts.h"

#include <numeric>

#include "api/languages.h"
#include "core/ascii.h"
#include "core/error.h"
#include "text/unicode.h"

namespace tolka::api {
namespace {

constexpr int kEnglishVocabulary =
    51864;  // Such models have the other languages' tokens, but never saw them.

// The names that transformers takes, where find_language() lacks them or means another code.
constexpr std::pair<std::string_view, const char*> kWhisperNames[] = {
    {"cantonese", "yue"},     {"castilian", "es"}, {"flemish", "nl"},       {"haitian", "ht"},
    {"haitian creole", "ht"}, {"hawaiian", "haw"}, {"letzeburgesch", "lb"}, {"mandarin", "zh"},
    {"moldavian", "ro"},      {"moldovan", "ro"},  {"myanmar", "my"},       {"nynorsk", "nn"},
    {"panjabi", "pa"},        {"pushto", "ps"},    {"sinhalese", "si"},     {"valencian", "ca"}};

std::string whisper_code(const std::string& code) {
  for (const auto& [name, its_code] : kWhisperNames) {
    if (name == lower_case(code)) return its_code;
  }
  const auto* language = find_language(code);
  if (language == nullptr || language->two_letters.empty() || code == "yue") return code;
  return language->two_letters == "jv" ? "jw" : std::string(language->two_letters);
}

}  // namespace

SpeechPrompts::SpeechPrompts(const formats::StoredModel& model, const TranscribeOptions& options)
    : model_(model),
      is_multilingual_(model.config.decoder.vocabulary != kEnglishVocabulary),
      no_timestamps_(token("notimestamps")) {
  require<OptionError>(text::is_valid_utf8(options.prompt), "the prompt is not UTF-8");
  if (!text::is_blank(options.prompt)) {
    // As in training, it takes at most half of the positions, and its end counts.
    context_ = model.target_tokenizer->encode(" " + std::string(text::trim(options.prompt)));
    const auto kept =
        std::min<Index>(static_cast<Index>(context_.size()), model.config.max_positions / 2 - 1);
    context_.erase(context_.begin(), context_.end() - kept);
    context_.insert(context_.begin(), token("startofprev"));
  }
  const std::string& to = options.to;
  const std::string source = options.from.empty() ? model.languages.source : options.from;
  const std::string target = whisper_code(to.empty() ? model.languages.target : to);
  translates_ = target == "en";
  require<OptionError>(
      translates_ || target.empty() || target == whisper_code(source),
      "the model translates speech only into English (en), not into '{}'; other languages need a translator",
      printable(to));
  if (source.empty()) return;
  if (!is_multilingual_) {
    require<OptionError>(whisper_code(source) == "en", "the model knows only English, not '{}'",
                         printable(source));
    return;
  }
  given_language_ = find_language_token(source);
  if (!given_language_) given_language_ = find_language_token(whisper_code(source));
  require<OptionError>(
      given_language_.has_value(),
      "the model does not know the language '{}'; give a code such as de, or none to have it detected",
      printable(source));
}

std::vector<int> SpeechPrompts::languages() const {
  const int count = token("translate") - model_.rules.start - 1;
  require(count > 0, "the model's tokenizer has no languages between the start token and <|translate|>");
  std::vector<int> tokens(count);
  std::iota(tokens.begin(), tokens.end(), model_.rules.start + 1);
  return tokens;
}

std::string SpeechPrompts::code_of(Language language) const {
  if (!language) return is_multilingual_ ? "" : "en";
  const std::string& piece = model_.target_tokenizer->pieces().at(*language);
  return piece.size() > 4 ? piece.substr(2, piece.size() - 4) : piece;
}

std::vector<int> SpeechPrompts::task(Language language, bool timestamps) const {
  std::vector<int> tokens{model_.rules.start};
  if (language) tokens.insert(tokens.end(), {*language, token(translates_ ? "translate" : "transcribe")});
  if (!timestamps) tokens.push_back(no_timestamps_);
  return tokens;
}

int SpeechPrompts::token(const std::string& name) const {
  const std::optional<int32_t> id = model_.target_tokenizer->find("<|" + name + "|>");
  require(id.has_value(), "the model's tokenizer has no <|{}|>; take it from the same model as the weights",
          name);
  return *id;
}

std::optional<int> SpeechPrompts::find_language_token(const std::string& code) const {
  const std::optional<int32_t> id = model_.target_tokenizer->find("<|" + code + "|>");
  return id && *id > model_.rules.start && *id < token("translate") ? id : std::nullopt;
}

}  // namespace tolka::api
