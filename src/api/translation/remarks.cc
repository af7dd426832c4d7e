#include "api/translation/remarks.h"

#include <algorithm>
#include <array>

#include "api/languages.h"
#include "api/translation/characters.h"
#include "api/translation/detect.h"
#include "core/ascii.h"
#include "text/unicode.h"

namespace tolka::api {
namespace {

constexpr size_t kNowhere = std::string_view::npos;

bool speaks_of_translating(std::string_view text) {
  constexpr std::array kStems{"translat", "übersetz", "traduc",  "traduz",  "traduç",   "vertal",
                              "tłumacz",  "översätt", "oversæt", "перевод", "переклад", "翻译",
                              "翻譯",     "翻訳",     "번역",    "ترجم"};
  const std::string lower = in_lower_case(text);
  return std::any_of(kStems.begin(), kStems.end(),
                     [&](const char* stem) { return lower.find(stem) != kNowhere; });
}

bool ends_with_colon(std::string_view line) {
  return ends_with(line, ":") || ends_with(line, "：") || ends_with(line, ":**");
}

bool is_introduction(std::string_view line, std::string_view source) {
  if (line.empty() || (starts_with(line, "```") && source.find("```") == kNowhere)) return true;
  return ends_with_colon(line) &&
         (!ends_with_colon(source) || (speaks_of_translating(line) && !speaks_of_translating(source)));
}

// From the first line that is no introduction.
std::string_view without_introduction(std::string_view answer, std::string_view source) {
  for (size_t end = 0; (end = answer.find('\n')) != kNowhere; answer.remove_prefix(end + 1)) {
    if (!is_introduction(text::trim(answer.substr(0, end)), source)) break;
  }
  return answer;
}

std::string_view without_label(std::string_view line, std::string_view source, std::string_view language) {
  constexpr size_t kLongest = 100;
  const size_t colon = std::min(line.find(':'), line.find("："));
  if (colon > kLongest) return line;
  const std::string_view label = text::trim(line.substr(0, colon));
  const bool is_label = (label == language && source.find(':') == kNowhere) ||
                        (speaks_of_translating(label) && !speaks_of_translating(source));
  return is_label ? text::trim(line.substr(colon + text::character_at(line, colon).size)) : line;
}

std::string_view without_note(std::string_view line, std::string_view source) {
  const size_t open = line.rfind(" (");
  if (open == kNowhere || !ends_with(line, ")") || source.find('(') != kNowhere) return line;
  const std::string_view note = line.substr(open + 2);
  const bool is_note =
      starts_with(note, "Note") || (speaks_of_translating(note) && !speaks_of_translating(source));
  return is_note ? line.substr(0, open) : line;
}

bool is_quotation_mark(char32_t code) {
  return text::is_one_of(code, U"\"“”„«»「」");
}

std::string_view unquoted(std::string_view line, std::string_view source) {
  const text::Character first = text::character_at(line, 0);
  const text::Character last = text::character_before(line, line.size());
  const auto is_other = [](char32_t code) {
    return !is_quotation_mark(code) && code != '\'' && code != U'‘';
  };
  const bool is_added = line.size() > first.size + last.size && is_quotation_mark(first.code) &&
                        is_quotation_mark(last.code) && is_other(code_at(source, 0));
  return is_added ? text::trim(line.substr(first.size, line.size() - first.size - last.size)) : line;
}

}  // namespace

bool has_translation(std::string_view answer, std::string_view source) {
  return without_introduction(answer, source).find('\n') != kNowhere;
}

std::string translation_in(std::string_view answer, std::string_view source, std::string_view language_name) {
  // A last line is kept even if it looks like an introduction.
  const std::string_view rest = without_introduction(text::trim(answer), source);
  std::string line(text::trim(rest.substr(0, rest.find('\n'))));
  if (source.find("**") == kNowhere) text::replace_all(line, "**", "");
  return std::string(unquoted(without_note(without_label(line, source, language_name), source), source));
}

bool is_reply(std::string_view translation, std::string_view source, const std::string& target) {
  const std::string language = target.substr(0, target.find('-'));
  const auto is_statement = [](char32_t code) { return !text::is_one_of(code, U"?？؟;;՞፧"); };
  // Japanese and Thai ask without a mark.
  if (ends_with(source, "?") && language != "ja" && language != "th" &&
      skip_forward(translation, 0, is_statement) == translation.size())
    return true;
  if (!can_detect_languages()) return false;
  const Detection written = detect_languages(translation, {}).front();
  return written.is_sure && best_matches(language, {written.language}).empty() &&
         written.language == detect_languages(source, {}).front().language;
}

}  // namespace tolka::api
