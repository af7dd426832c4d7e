#include "api/languages.h"

#include <algorithm>
#include <array>
#include <unordered_map>

#include "core/ascii.h"
#include "text/split.h"

namespace tolka::api {
namespace {

using Row = std::pair<std::string_view, std::string_view>;

// LibreTranslate's and OPUS's codes, and names, for what is more than a language.
constexpr Row kOtherSpellings[] = {{"pb", "pt-br"},
                                   {"pob", "pt-br"},
                                   {"zt", "zh-hant"},
                                   {"brazilian portuguese", "pt-br"},
                                   {"simplified chinese", "zh-hans"},
                                   {"traditional chinese", "zh-hant"}};

// Where a region writes a language in another script than the usual one.
constexpr Row kRegionalScripts[] = {
    {"az-IR", "Arab"}, {"az-RU", "Cyrl"}, {"kk-CN", "Arab"}, {"ku-IQ", "Arab"}, {"ku-IR", "Arab"},
    {"mn-CN", "Mong"}, {"pa-PK", "Arab"}, {"sd-IN", "Deva"}, {"sr-ME", "Latn"}, {"uz-AF", "Arab"},
    {"zh-HK", "Hant"}, {"zh-MO", "Hant"}, {"zh-TW", "Hant"}};

// As in "sr_RS@latin".
constexpr Row kPosixScripts[] = {
    {"latin", "Latn"}, {"iqtelif", "Latn"}, {"cyrillic", "Cyrl"}, {"devanagari", "Deva"}, {"arabic", "Arab"}};

// The second serves where a model lacks the first.
constexpr Row kSubstitutes[] = {{"no", "nb"}, {"nb", "no"}, {"tl", "fil"}, {"fil", "tl"}, {"tw", "ak"}};

// What BCP 47 spells with a script or a region, and ISO 639-3 with a code of its own.
constexpr Row kVarieties[] = {{"az-Arab", "azb"}, {"ku-Arab", "ckb"}, {"fa-AF", "prs"}};

template <size_t kSize>
std::string_view look_up(const Row (&rows)[kSize], std::string_view key) {
  for (const Row& row : rows) {
    if (row.first == key) return row.second;
  }
  return {};
}

bool is_made_of(std::string_view text, char first, char last) {
  return std::all_of(text.begin(), text.end(), [&](char c) { return c >= first && c <= last; });
}

bool is_letters(std::string_view text, size_t count) {
  return text.size() == count && is_made_of(text, 'a', 'z');
}

std::string with_capitals(std::string letters, size_t count) {
  for (size_t i = 0; i < count; ++i) letters[i] = static_cast<char>(letters[i] - 'a' + 'A');
  return letters;
}

// In lower case, with hyphens.
std::string normalized(std::string_view code) {
  std::string lower = lower_case(code);
  std::replace(lower.begin(), lower.end(), '_', '-');
  return lower;
}

Locale locale_of(const std::string& code) {
  Locale locale;
  locale.language = code;
  locale.known = find_language(code);
  if (locale.known == nullptr) return locale;
  locale.language =
      locale.known->two_letters.empty() ? locale.known->three_letters : locale.known->two_letters;
  locale.is_member = code == locale.known->member;
  return locale;
}

// Higher is better, and 0 does not fit.
int language_rank(const Locale& wanted, const Locale& offered) {
  for (const std::string* subtag : {&wanted.script, &wanted.region}) {
    if (!subtag->empty() && look_up(kVarieties, wanted.language + '-' + *subtag) == offered.language)
      return 3;
  }
  if (wanted.language == offered.language) return 2;
  return look_up(kSubstitutes, wanted.language) == offered.language ? 1 : 0;
}

int script_rank(const Locale& wanted, const Locale& offered) {
  if (wanted.likely_script() == offered.likely_script()) return 2;
  return wanted.script.empty() ? 1 : 0;
}

int region_rank(const Locale& wanted, const Locale& offered) {
  if (wanted.region == offered.region) return 2;
  return offered.region.empty() ? 1 : 0;
}

}  // namespace

const Language* find_language(std::string_view code) {
  static const auto by_spelling = [] {
    std::unordered_map<std::string, const Language*> index;
    for (const Language& language : all_languages()) {
      for (const std::string_view own : {language.two_letters, language.three_letters, language.member})
        index[std::string(own)] = &language;
      index.emplace(lower_case(language.name), &language);
      for (const std::string& alias : text::split(lower_case(language.aliases), ','))
        index.emplace(alias, &language);
    }
    index.erase("");
    return index;
  }();
  const auto found = by_spelling.find(lower_case(code));
  return found == by_spelling.end() ? nullptr : found->second;
}

std::string_view Locale::likely_script() const {
  if (!script.empty()) return script;
  return known != nullptr ? known->script : std::string_view();
}

std::string Locale::tag() const {
  std::string_view implied = look_up(kRegionalScripts, language + '-' + region);
  if (implied.empty() && known != nullptr) implied = known->script;
  return language + (script.empty() || script == implied ? "" : '-' + script) +
         (region.empty() ? "" : '-' + region);
}

std::optional<Locale> parse_locale(std::string_view code) {
  std::string spelling = normalized(code);
  if (const std::string_view other = look_up(kOtherSpellings, spelling); !other.empty()) spelling = other;
  if (find_language(spelling) != nullptr) return locale_of(spelling);
  const std::vector<std::string> subtags =
      text::split(spelling.substr(0, spelling.find_first_of(".@")), '-', /*keeps_empty=*/true);
  if (subtags.empty()) return std::nullopt;
  auto next = subtags.begin();
  if (find_language(*next) == nullptr && !is_letters(*next, 2) && !is_letters(*next, 3)) return std::nullopt;
  Locale locale = locale_of(*next++);
  // An extended language subtag, as in "zh-yue".
  if (next != subtags.end() && is_letters(*next, 3) && (locale.language == "zh" || locale.language == "ar"))
    locale = locale_of(*next++);
  if (next != subtags.end() && is_letters(*next, 4)) locale.script = with_capitals(*next++, 1);
  if (next != subtags.end() && is_letters(*next, 2)) {
    locale.region = with_capitals(*next++, 2);
  } else if (next != subtags.end() && next->size() == 3 && is_made_of(*next, '0', '9')) {
    locale.region = *next++;
  }
  // Variants and extensions choose no model, but anything else is a mistake.
  if (next != subtags.end() && next->size() != 1 && (next->size() < 4 || is_letters(*next, 4)))
    return std::nullopt;

  if (const size_t at = spelling.find('@'); at != std::string::npos && locale.script.empty())
    locale.script = look_up(kPosixScripts, std::string_view(spelling).substr(at + 1));
  if (locale.script.empty()) locale.script = look_up(kRegionalScripts, locale.language + '-' + locale.region);
  if (locale.region == "XX") locale.region.clear();  // mBART's "any".
  // NLLB's names for the usual scripts of Korean and, by mistake, of Santali.
  if (code == "sat_Beng" || (locale.language == "ko" && locale.script == "Hang"))
    locale.script = locale.known->script;
  return locale;
}

std::string language_tag(std::string_view code) {
  const std::optional<Locale> locale = parse_locale(code);
  return locale && locale->known != nullptr ? locale->tag() : "";
}

std::vector<std::string> best_matches(std::string_view wanted, const std::vector<std::string>& codes) {
  const std::string spelling = normalized(wanted);
  for (const std::string& code : codes) {
    if (normalized(code) == spelling) return {code};
  }
  const std::optional<Locale> locale = parse_locale(wanted);
  if (!locale) return {};
  std::vector<std::string> best;
  std::array<int, 5> best_rank{};
  for (const std::string& code : codes) {
    const std::optional<Locale> offered = parse_locale(code);
    if (!offered) continue;
    const std::array<int, 5> rank{
        language_rank(*locale, *offered), script_rank(*locale, *offered), region_rank(*locale, *offered),
        offered->script.empty() || offered->script != locale->likely_script() ? 0 : 1,
        offered->is_member == locale->is_member ? 1 : 0};
    if (rank[0] == 0 || rank[1] == 0 || rank < best_rank) continue;
    if (rank > best_rank) best.clear();
    best_rank = rank;
    if (best.empty() || parse_locale(best.front())->tag() != offered->tag()) best.push_back(code);
  }
  return best;
}

bool is_same_language(const Locale& wanted, const Locale& offered) {
  return language_rank(wanted, offered) > 0;
}

}  // namespace tolka::api
