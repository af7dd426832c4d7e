#include "api/directions.h"

#include <algorithm>

#include "api/languages.h"
#include "core/error.h"
#include "formats/language_tokens.h"
#include "text/unicode.h"

namespace tolka::api {
namespace {

using formats::LanguageTokens;

constexpr size_t kMaxTagBytes = 64;
// A server's clients may spell languages in endless ways.
constexpr size_t kMaxRemembered = 1024;

bool are_same_language(std::string_view wanted, std::string_view offered) {
  const std::optional<Locale> first = parse_locale(wanted);
  const std::optional<Locale> second = parse_locale(offered);
  return first && second ? is_same_language(*first, *second) : wanted == offered;
}

bool fits_target(const std::string& wanted, const std::string& offered) {
  return !best_matches(wanted, {offered}).empty();
}

// A model that names a group of languages, or nothing, cannot be checked.
bool can_check(const std::string& wanted, const std::string& known) {
  return !wanted.empty() && !language_tag(known).empty();
}

// The tag of what a model writes when `wanted` is served by its own code `offered`.
std::string target_tag(const std::string& wanted, const std::string& offered) {
  std::optional<Locale> locale = parse_locale(wanted);
  if (!locale) return "";
  const std::optional<Locale> own = parse_locale(offered);
  if (own && !own->script.empty()) locale->script = own->script;
  return locale->tag();
}

std::string listed(const std::vector<std::string>& codes) {
  std::string list;
  for (const std::string& code : codes) list += (list.empty() ? "" : ", ") + printable(code);
  return list;
}

// T5, BART and Pegasus learnt from whole documents. Their shapes tell them from translators in any file
// format.
bool is_translator(const formats::StoredModel& model) {
  if (!model.languages.target.empty()) return true;
  const model::Config& config = model.config;
  const bool is_bart = config.positions == model::Positions::kLearned && config.embedding_norm;
  const bool is_pegasus = model.source_tokenizer->find("<mask_1>").has_value();
  return config.positions != model::Positions::kRelativeBias && !is_bart && !is_pegasus;
}

}  // namespace

Directions::Directions(const formats::StoredModel& model) : model_(model) {
  auto* language_of = formats::language_of_opus_tag;
  if (model.languages.chosen_by_prefix) language_of = formats::language_of_madlad_tag;
  if (model.languages.tokens != LanguageTokens::kNone) language_of = formats::language_of_token;
  const std::vector<std::string>& pieces = model.source_tokenizer->pieces();
  for (size_t id = 0; id < pieces.size(); ++id) {
    if (const std::string_view code = language_of(pieces[id]); !code.empty())
      tags_.emplace(code, static_cast<int32_t>(id));
  }
  has_madlad_tags_ = language_of == formats::language_of_madlad_tag && !tags_.empty();
}

Direction Directions::find(const std::string& from, const std::string& to) const {
  std::pair<std::string, std::string> key(from, to);
  const std::lock_guard lock(mutex_);
  if (const auto known = found_.find(key); known != found_.end()) return known->second;
  Direction direction = resolve(from, to);
  if (found_.size() == kMaxRemembered) found_.clear();
  if (from.size() + to.size() <= 2 * kMaxTagBytes) found_.emplace(std::move(key), direction);
  return direction;
}

Direction Directions::resolve(const std::string& from, const std::string& to) const {
  const formats::Languages& known = model_.languages;
  if (!model_.config.has_encoder()) return by_prompt(from, to);
  if (has_madlad_tags_) return by_tag(to);
  if (known.chosen_by_prefix) return by_prefix(from, to);
  if (known.tokens != LanguageTokens::kNone) return by_tokens(from, to);
  require<OptionError>(!can_check(from, known.source) || are_same_language(from, known.source),
                       "this model translates from {}, not from '{}'", known.source, printable(from));
  if (tags_.size() > 1 || (!tags_.empty() && !to.empty())) return by_tag(to);
  require<OptionError>(!can_check(to, known.target) || fits_target(to, known.target),
                       "this model translates into {}, not into '{}'", known.target, printable(to));
  Direction direction{{}, model_.search};
  direction.translates = !to.empty() || is_translator(model_);
  direction.target = to.empty() ? language_tag(known.target) : target_tag(to, known.target);
  return direction;
}

Direction Directions::by_prompt(const std::string& from, const std::string& to) const {
  const auto tag_of = [](const std::string& code) {
    require<OptionError>(code.empty() || !language_tag(code).empty(),
                         "the language '{}' is unknown; give a code such as de", printable(code));
    return language_tag(code);
  };
  Direction direction{{}, model_.search, /*needs_tag=*/to.empty()};
  direction.search.sampling = {};  // It is meant for chats.
  direction.translates = true;
  direction.source = tag_of(from);
  direction.target = tag_of(to);
  return direction;
}

Direction Directions::by_tag(const std::string& to) const {
  Direction direction{{}, model_.search, /*needs_tag=*/to.empty()};
  direction.translates = true;
  if (to.empty()) return direction;
  const std::string code = code_of(to);
  direction.prefix = {tags_.at(code)};
  direction.target = target_tag(to, code);
  if (has_madlad_tags_) {
    // The tag is part of the text, so SentencePiece puts the mark of a word's start before it.
    const text::Tokens tokens = model_.source_tokenizer->encode_with_special("<2" + code + ">");
    if (!tokens.empty() && tokens.back() == direction.prefix.back()) direction.prefix = tokens;
  }
  return direction;
}

Direction Directions::by_prefix(const std::string& from, const std::string& to) const {
  if (to.empty()) {
    require<OptionError>(from.empty(),
                         "this model needs the target language (--to) beside the source language");
    return {{}, model_.search};
  }
  const auto with = [&](const std::string& prefix, const model::SearchOptions& search) {
    Direction direction{model_.source_tokenizer->encode(prefix), search};
    direction.translates = true;
    direction.target = target_tag(to, "");
    return direction;
  };
  const std::string source = from.empty() ? "en" : from;
  std::string choices;
  for (const formats::Task& task : model_.languages.tasks) {
    if (are_same_language(source, task.from) && fits_target(to, task.to))
      return with(task.prefix, task.search);
    choices +=
        fmt::format("{}{} to {}", choices.empty() ? "" : ", ", printable(task.from), printable(task.to));
  }
  require<OptionError>(
      choices.empty(),
      "this model translates {}, not {} to {}; for another task, leave the languages out and "
      "start each line with its prefix",
      choices, printable(source), printable(to));
  const auto language_of = [](const std::string& code) {
    const std::optional<Locale> locale = parse_locale(code);
    require<OptionError>(locale && locale->known != nullptr,
                         "the language '{}' is unknown; start each line with the task's prefix",
                         printable(code));
    return *locale->known;
  };
  const Language target = language_of(to);
  require<OptionError>(fits_target(to, std::string(target.three_letters)),
                       "this model cannot be told the script of '{}'; start each line with the task's prefix",
                       printable(to));
  return with(fmt::format("translate {} to {}: ", language_of(source).name, target.name), model_.search);
}

Direction Directions::by_tokens(const std::string& from, const std::string& to) const {
  const formats::Languages& usual = model_.languages;
  if (to.empty() && usual.target.empty()) {
    fail<OptionError>("this model translates into several languages; choose one (--to) of {}",
                      listed(tagged_languages()));
  }
  const std::string target = code_of(to.empty() ? usual.target : to);
  // The default source is often only the tokenizer's, and means nothing if it is the language asked for.
  if (from.empty() && (usual.source.empty() || (!to.empty() && code_of(usual.source) == target))) {
    fail<OptionError>("this model translates from several languages; choose one (--from) of {}",
                      listed(tagged_languages()));
  }
  const std::string source = code_of(from.empty() ? usual.source : from);
  Direction direction{{}, model_.search};
  direction.translates = true;
  direction.target = target_tag(to.empty() ? target : to, target);
  if (usual.tokens == LanguageTokens::kBeforeSource) {
    direction.prefix = {tags_.at(source)};
    direction.search.controls.prefix = {tags_.at(target)};
  } else {
    direction.suffix = {tags_.at(source)};
    direction.prompt = {tags_.at(target)};
  }
  return direction;
}

std::string Directions::code_of(const std::string& language) const {
  if (tags_.count(language) > 0) return language;
  const std::vector<std::string> all = tagged_languages();
  const std::vector<std::string> best = best_matches(language, all);
  if (best.size() == 1) return best.front();
  require<OptionError>(best.empty(),
                       "this model has more than one tag for the language '{}'; choose one of {}",
                       printable(language), listed(best));
  std::vector<std::string> other_scripts;
  std::copy_if(all.begin(), all.end(), std::back_inserter(other_scripts),
               [&](const std::string& code) { return are_same_language(language, code); });
  require<OptionError>(other_scripts.empty(), "this model has no tag for the script of '{}'; it has {}",
                       printable(language), listed(other_scripts));
  fail<OptionError>("this model has no tag for the language '{}'; choose one of {}", printable(language),
                    listed(all));
}

void Directions::take_own_tag(std::string_view& text, Direction& direction) const {
  if (tags_.empty() || model_.languages.tokens != LanguageTokens::kNone) return;
  const std::string_view trimmed = text::trim(text);
  const std::string_view close = has_madlad_tags_ ? ">" : "<<";
  if (const size_t end = trimmed.substr(0, kMaxTagBytes).find(close); end != std::string_view::npos) {
    const std::string_view tag = trimmed.substr(0, end + close.size());
    const std::string code(has_madlad_tags_ ? formats::language_of_madlad_tag(tag)
                                            : formats::language_of_opus_tag(tag));
    if (tags_.count(code) > 0) {
      Direction own = find("", code);
      direction.prefix = std::move(own.prefix);
      direction.target = std::move(own.target);
      direction.needs_tag = false;
      direction.translates = true;
      const std::string_view rest = text::trim(trimmed.substr(tag.size()));
      text.remove_prefix(rest.empty() ? text.size() : static_cast<size_t>(rest.data() - text.data()));
      return;
    }
  }
  if (direction.needs_tag && !trimmed.empty()) {
    fail<OptionError>("this model translates into several languages; choose one (--to) of {}",
                      listed(tagged_languages()));
  }
}

std::vector<std::string> Directions::tagged_languages() const {
  std::vector<std::string> codes;
  codes.reserve(tags_.size());
  for (const auto& [code, id] : tags_) codes.push_back(code);
  return codes;
}

}  // namespace tolka::api
