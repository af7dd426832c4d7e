#include "distill/disagreements.h"

#include <fmt/format.h>

#include <algorithm>
#include <map>
#include <set>

#include "api/language_pairs.h"
#include "api/languages.h"
#include "api/translation/detect.h"
#include "api/translation/numbers.h"
#include "api/translation/protected_spans.h"
#include "core/ascii.h"

namespace tolka::distill {
namespace {

std::set<std::string> urls_in(std::string_view line) {
  const auto has_url = [](std::string_view text) {
    return text.find("://") != text.npos || text.find("www.") != text.npos;
  };
  std::set<std::string> urls;
  if (!has_url(line)) return urls;
  for (const api::ProtectedSpan& kept : api::find_protected_spans(line)) {
    if (has_url(kept.span.of(line))) urls.insert(lower_case(kept.span.of(line)));
  }
  return urls;
}

bool is_same(const std::string& wanted, const std::string& found) {
  if (wanted == found) return true;
  const auto first = api::parse_locale(wanted);
  const auto second = api::parse_locale(found);
  return first && second && api::is_same_language(*first, *second);
}

}  // namespace

bool have_other_numbers(std::string_view source, std::string_view target) {
  const auto loses = [](std::string_view from, std::string_view to) {
    return api::has_digit(from) && !api::compare_numbers(from, to).lost.empty();
  };
  return loses(source, target) || loses(target, source);
}

bool have_other_urls(std::string_view source, std::string_view target) {
  return urls_in(source) != urls_in(target);
}

LanguageCheck::LanguageCheck(const std::string& code, const std::vector<std::string_view>& sample) {
  if (!api::can_detect_languages()) {
    remark = "this build has no CLD2";
    return;
  }
  const auto locale = api::parse_locale(code);
  const std::vector<std::string> hints = locale ? std::vector{locale->language} : std::vector<std::string>();
  std::map<std::string, size_t> counts;
  size_t sure = 0;
  for (const std::string_view line : sample) {
    const api::Detection found = api::detect_languages(line, hints).front();
    if (!found.is_sure) continue;
    ++sure;
    ++counts[locale && is_same(locale->language, found.language) ? locale->language : found.language];
  }
  const auto commonest = std::max_element(counts.begin(), counts.end(),
                                          [](const auto& a, const auto& b) { return a.second < b.second; });
  constexpr size_t kFewestLines = 20;
  if (locale) {
    if (2 * counts[locale->language] >= sure) language_ = locale->language;
    if (language_.empty())
      remark = fmt::format("most of its first lines seem to be in {}, not {}",
                           api::language_name(commonest->first), api::language_name(locale->language));
  } else if (sure >= kFewestLines && 5 * commonest->second >= 4 * sure) {
    language_ = commonest->first;
  } else {
    remark = "its first lines show no one language; name it with --from or --to";
  }
}

bool LanguageCheck::is_foreign(std::string_view line) const {
  if (language_.empty()) return false;
  const api::Detection found = api::detect_languages(line, {language_}).front();
  return found.is_sure && !is_same(language_, found.language);
}

}  // namespace tolka::distill
