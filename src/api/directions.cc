#include "api/directions.h"

#include "api/languages.h"
#include "core/error.h"
#include "formats/language_tokens.h"
#include "text/unicode.h"

namespace tolka::api {
namespace {

using formats::LanguageTokens;

bool same_language(std::string_view a, std::string_view b) {
  return a == b || (find_language(a) != nullptr && find_language(a) == find_language(b));
}

// Without a script or a region, as in "cmn_Hans" or "pt-BR".
std::string_view bare(std::string_view code) {
  return code.substr(0, code.find_first_of("_-"));
}

// A model that names a group of languages, or nothing, cannot be checked.
void check_language(const char* direction, const std::string& asked, const std::string& known) {
  if (asked.empty() || find_language(known) == nullptr || same_language(bare(asked), known)) return;
  fail<OptionError>("this model translates {} {}, not {} '{}'", direction, known, direction,
                    printable(asked));
}

std::string_view language_of_tag(std::string_view piece) {
  const bool is_tag =
      piece.size() > 4 && piece.substr(0, 2) == ">>" && piece.substr(piece.size() - 2) == "<<";
  return is_tag ? piece.substr(2, piece.size() - 4) : std::string_view();
}

}  // namespace

Directions::Directions(const formats::StoredModel& model) : model_(model) {
  const std::vector<std::string>& pieces = model.source_tokenizer->pieces();
  const auto code_of =
      model.languages.tokens == LanguageTokens::kNone ? language_of_tag : formats::language_of_token;
  for (size_t id = 0; id < pieces.size(); ++id) {
    if (const std::string_view code = code_of(pieces[id]); !code.empty())
      tags_.emplace(code, static_cast<int32_t>(id));
  }
}

Direction Directions::find(const std::string& from, const std::string& to) const {
  if (model_.languages.chosen_by_prefix) return by_prefix(from, to);
  if (model_.languages.tokens != LanguageTokens::kNone) return by_tokens(from, to);
  check_language("from", from, model_.languages.source);
  if (!tags_.empty() && !to.empty()) return {{tag_of(to)}, model_.search, false};
  check_language("into", to, model_.languages.target);
  return {{}, model_.search, tags_.size() > 1};
}

Direction Directions::by_prefix(const std::string& from, const std::string& to) const {
  if (to.empty()) {
    require<OptionError>(from.empty(),
                         "this model needs the target language (--to) beside the source language");
    return {{}, model_.search, false};
  }
  const std::string source = from.empty() ? "en" : from;
  std::string choices;
  for (const formats::Task& task : model_.languages.tasks) {
    if (same_language(task.from, bare(source)) && same_language(task.to, bare(to))) {
      return {model_.source_tokenizer->encode(task.prefix), task.search, false};
    }
    choices +=
        fmt::format("{}{} to {}", choices.empty() ? "" : ", ", printable(task.from), printable(task.to));
  }
  require<OptionError>(
      choices.empty(),
      "this model translates {}, not {} to {}; for another task, leave the languages out and "
      "start each line with its prefix",
      choices, printable(source), printable(to));
  const auto name_of = [](const std::string& code) {
    const Language* language = find_language(bare(code));
    require<OptionError>(language != nullptr,
                         "the language '{}' is unknown; start each line with the task's prefix",
                         printable(code));
    return language->name;
  };
  const std::string prefix = fmt::format("translate {} to {}: ", name_of(source), name_of(to));
  return {model_.source_tokenizer->encode(prefix), model_.search, false};
}

Direction Directions::by_tokens(const std::string& from, const std::string& to) const {
  const formats::Languages& usual = model_.languages;
  if (to.empty() && usual.target.empty())
    fail<OptionError>("this model translates into several languages; choose one (--to) of {}", list_tags());
  const int32_t target = tag_of(to.empty() ? usual.target : to);
  // The default source is often only the tokenizer's, and means nothing if it is the language asked for.
  if (from.empty() && (usual.source.empty() || (!to.empty() && tag_of(usual.source) == target)))
    fail<OptionError>("this model translates from several languages; choose one (--from) of {}", list_tags());
  const int32_t source = tag_of(from.empty() ? usual.source : from);
  Direction direction{{}, model_.search};
  if (usual.tokens == LanguageTokens::kBeforeSource) {
    direction.prefix = {source};
    direction.search.controls.prefix = {target};
  } else {
    direction.suffix = {source};
    direction.prompt = {target};
  }
  return direction;
}

int32_t Directions::tag_of(const std::string& language) const {
  if (const auto exact = tags_.find(language); exact != tags_.end()) return exact->second;
  std::vector<int32_t> variants;
  std::string choices;
  for (const auto& [code, id] : tags_) {
    if (same_language(code, language)) return id;
    if (!same_language(bare(code), language)) continue;
    variants.push_back(id);
    choices += (choices.empty() ? "" : ", ") + printable(code);
  }
  if (variants.size() == 1) return variants.front();
  fail<OptionError>("this model has {} tag for the language '{}'; choose one of {}",
                    variants.empty() ? "no" : "more than one", printable(language),
                    variants.empty() ? list_tags() : choices);
}

void Directions::take_own_tag(std::string_view& text, Direction& direction) const {
  if (tags_.empty() || model_.languages.tokens != LanguageTokens::kNone) return;
  const std::string_view trimmed = text::trim(text);
  const size_t close = trimmed.substr(0, 64).find("<<");
  if (trimmed.substr(0, 2) == ">>" && close != std::string_view::npos) {
    if (const auto tag = tags_.find(trimmed.substr(2, close - 2)); tag != tags_.end()) {
      direction.prefix = {tag->second};
      text = trimmed.substr(close + 2);
      return;
    }
  }
  if (direction.needs_tag && !text::is_blank(text)) {
    fail<OptionError>("this model translates into several languages; choose one (--to) of {}", list_tags());
  }
}

std::vector<std::string> Directions::tagged_languages() const {
  std::vector<std::string> codes;
  codes.reserve(tags_.size());
  for (const auto& [code, id] : tags_) codes.push_back(code);
  return codes;
}

std::string Directions::list_tags() const {
  std::string list;
  for (const auto& [code, id] : tags_) list += (list.empty() ? "" : ", ") + printable(code);
  return list;
}

}  // namespace tolka::api
