#include "api/column_titles.h"

#include <utf8proc.h>

#include <algorithm>
#include <optional>

#include "api/languages.h"
#include "core/error.h"
#include "text/split.h"
#include "text/unicode.h"

namespace tolka::api {
namespace {

using Titles = std::vector<ColumnTitle>;

constexpr size_t kMaxTitleBytes = 80;

// Each language's name for itself, and for the larger ones also the German, French, Spanish, Portuguese and
// Italian names.
constexpr std::pair<const char*, std::string_view> kForeignNames[] = {
    {"ar", "العربية arabisch arabe árabe arabo"},
    {"bg", "български"},
    {"ca", "català"},
    {"cs", "čeština česky tschechisch"},
    {"da", "dansk dänisch"},
    {"de", "deutsch allemand alemán alemão tedesco duits tyska немецкий"},
    {"el", "ελληνικά griechisch"},
    {"en",
     "englisch anglais inglés inglês inglese engels engelska engelsk angielski английский 英語 英语 英文"},
    {"es", "español espanol castellano spanisch espagnol espanhol spagnolo"},
    {"et", "eesti"},
    {"fa", "فارسی"},
    {"fi", "suomi finnisch"},
    {"fr", "français francais französisch francés francês francese"},
    {"he", "עברית"},
    {"hi", "हिन्दी हिंदी"},
    {"hr", "hrvatski"},
    {"hu", "magyar ungarisch"},
    {"it", "italiano italienisch italien"},
    {"ja", "日本語 japanisch japonais japonés japonês giapponese"},
    {"ko", "한국어 koreanisch"},
    {"lt", "lietuvių"},
    {"lv", "latviešu"},
    {"nl", "nederlands niederländisch néerlandais neerlandés holandês olandese"},
    {"no", "norsk norwegisch"},
    {"pl", "polski polnisch polonais polaco polacco"},
    {"pt", "português portugues portugiesisch portugais portugués portoghese"},
    {"ro", "română rumänisch"},
    {"ru", "русский russisch russe ruso russo"},
    {"sk", "slovenčina"},
    {"sl", "slovenščina"},
    {"sr", "српски srpski"},
    {"sv", "svenska schwedisch"},
    {"th", "ไทย"},
    {"tr", "türkçe türkisch"},
    {"uk", "українська ukrainisch"},
    {"zh", "中文 简体中文 chinesisch chinois chino chinês cinese"},
    {"zh-Hant", "繁體中文"}};

constexpr std::string_view kSourceWords =
    "source src original from quelle quellsprache ausgangssprache ausgangstext origen origine";
constexpr std::string_view kTargetWords =
    "target tgt trg translation translations translated to ziel zielsprache zieltext übersetzung cible "
    "traduction "
    "destino traducción tradução traduzione";
// Alone, these name the source.
constexpr std::string_view kTermWords =
    "term terms word words phrase text begriff wort terme término termo termine";

bool is_among(const std::string& word, std::string_view words) {
  const std::vector<std::string> all = text::split(words, ' ');
  return std::find(all.begin(), all.end(), word) != all.end();
}

// In lower case, with a space in place of each of `marks`.
std::string folded(std::string_view title, std::u32string_view marks) {
  std::string result;
  for (size_t position = 0; position < title.size();) {
    const text::Character c = text::character_at(title, position);
    const bool is_gap = text::is_space(c.code) || text::is_one_of(c.code, marks);
    text::append_utf8(is_gap ? ' ' : utf8proc_tolower(static_cast<int32_t>(c.code)), result);
    position += c.size;
  }
  return std::string(text::trim(result));
}

std::string language_named(const std::string& name) {
  for (const auto& [tag, names] : kForeignNames) {
    if (is_among(name, names)) return tag;
  }
  return name.find('.') == std::string::npos ? language_tag(name) : "";
}

// `remark` is what follows the name in brackets: a code, a script or a region.
std::string refined(const std::string& language, const std::string& remark) {
  if (remark.empty()) return language;
  if (language == "zh" && remark == "traditional") return "zh-Hant";
  if (language == "pt" && (remark == "brazil" || remark == "brasil")) return "pt-BR";
  std::string code = language_tag(remark);
  if (code == language || code.rfind(language + '-', 0) == 0) return code;
  const std::string with_region = remark.size() == 2 ? language_tag(language + '-' + remark) : "";
  return with_region.empty() ? language : with_region;
}

// Such as "de-CH", "English (US)", "Source term", "target_text" or "Translation (German)".
std::optional<ColumnTitle> title_of(const std::string& cell, size_t column) {
  if (cell.empty() || cell.size() > kMaxTitleBytes) return std::nullopt;
  const size_t bracket = std::min(cell.find_first_of("(["), cell.size());
  const std::string head = folded(cell.substr(0, bracket), U":*#");
  const std::string remark = folded(cell.substr(bracket), U"()[]:*");
  ColumnTitle title{column, cell, ""};
  if (!is_among(head, kTargetWords)) title.language = language_named(head);  // "to" is also Tongan.
  bool names_terms = false;
  for (const std::string& word : text::split(title.language.empty() ? folded(head, U"_-") : "", ' ')) {
    if (is_among(word, kSourceWords)) {
      title.side = ColumnTitle::kSource;
    } else if (is_among(word, kTargetWords)) {
      title.side = ColumnTitle::kTarget;
    } else if (is_among(word, kTermWords)) {
      names_terms = true;
    } else if (word != "language" && word != "lang") {
      if (!title.language.empty()) return std::nullopt;
      title.language = language_named(word);
      if (title.language.empty()) return std::nullopt;
    }
  }
  if (title.language.empty() && title.side == ColumnTitle::kEither) {
    if (!names_terms) return std::nullopt;
    title.side = ColumnTitle::kSource;
  }
  title.language = title.language.empty() ? language_named(remark) : refined(title.language, remark);
  return title;
}

// Null if no title but `taken` has the language, or if several do.
const ColumnTitle* find_title(const Titles& titles, const std::string& language, const ColumnTitle* taken) {
  std::vector<std::string> tags;
  for (const ColumnTitle& title : titles) {
    if (&title != taken && !title.language.empty()) tags.push_back(title.language);
  }
  std::vector<std::string> best = best_matches(language, tags);
  // A title such as "Chinese" leaves the script open.
  const std::string bare = best.empty() ? language.substr(0, language.find('-')) : best.front();
  if (best.size() > 1 || bare.empty()) return nullptr;
  for (const ColumnTitle& title : titles) {
    if (&title != taken && title.language == bare) return &title;
  }
  return nullptr;
}

}  // namespace

std::vector<ColumnTitle> titles_of(const std::vector<std::string>& row) {
  constexpr size_t kMaxColumns = 1000;
  Titles languages;
  Titles sides;
  for (size_t column = 0; column < std::min(row.size(), kMaxColumns); ++column) {
    const std::optional<ColumnTitle> title = title_of(row[column], column);
    if (!title) continue;
    Titles& kind = title->language.empty() ? sides : languages;
    const auto is_alike = [&](const ColumnTitle& other) {
      return other.language == title->language && (!other.language.empty() || other.side == title->side);
    };
    if (std::none_of(kind.begin(), kind.end(), is_alike)) kind.push_back(*title);
  }
  // Before a whole header, "ID" and "No" number the rows.
  const bool has_header_beside = languages.size() > 2 || sides.size() == 2;
  if (has_header_beside && !languages.empty() && languages.front().column == 0 &&
      is_among(folded(row.front(), U""), "id no nr"))
    languages.erase(languages.begin());
  if (languages.size() >= 2) return languages;
  if (sides.size() == 2) return sides;
  if (languages.empty() || sides.empty()) return {};
  return {languages.front(), sides.front()};
}

TermColumns choose_columns(const Titles& titles, const std::string& from, const std::string& to) {
  const std::string from_tag = language_tag(from);
  const std::string to_tag = language_tag(to);
  const ColumnTitle* target = find_title(titles, to_tag, nullptr);
  const ColumnTitle* source = find_title(titles, from_tag, target);
  std::string names;
  for (const ColumnTitle& title : titles)
    names += (names.empty() ? "'" : ", '") + printable(title.text) + "'";
  if (titles.size() == 2) {
    const ColumnTitle* first = &titles.front();
    const ColumnTitle* second = &titles.back();
    const bool is_reversed =
        source != nullptr || target != nullptr
            ? source == second || target == first
            : first->side == ColumnTitle::kTarget || second->side == ColumnTitle::kSource;
    if (is_reversed) std::swap(first, second);
    if (from_tag.empty() || first->language.empty()) source = first;
    if (to_tag.empty() || second->language.empty()) target = second;
  }
  const auto check = [&](const ColumnTitle* title, const std::string& tag, const char* side,
                         const char* flag) {
    if (title != nullptr) return;
    require(!tag.empty(), "the header names several languages ({}); choose the {} language ({})", names, side,
            flag);
    fail(
        "the header names {}, and no one of them is the {} language, {}; if that row is a term, put a row "
        "'source', 'target' above it",
        names, side, tag);
  };
  check(target, to_tag, "target", "--to");
  check(source, from_tag, "source", "--from");
  return {source->column, target->column};
}

}  // namespace tolka::api
