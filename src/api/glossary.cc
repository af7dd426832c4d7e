#include "tolka/glossary.h"

#include <utf8proc.h>

#include <algorithm>
#include <map>

#include "api/glossary_file.h"
#include "core/error.h"
#include "text/line_reader.h"
#include "text/stages/normalizers.h"
#include "text/unicode.h"

namespace tolka {
namespace {

constexpr size_t kMaxTermBytes = 1000;

char32_t lowered(char32_t code) {
  return static_cast<char32_t>(utf8proc_tolower(static_cast<utf8proc_int32_t>(code)));
}

// Chinese, Japanese and the scripts of South-East Asia put no spaces between words.
bool is_part_of_word(char32_t code) {
  const bool unspaced = (code >= 0xe00 && code <= 0x109f) || (code >= 0x1780 && code <= 0x17ff) ||
                        (code >= 0x2e80 && code <= 0x9fff) || (code >= 0xf900 && code <= 0xfaff) ||
                        code >= 0x20000;
  const utf8proc_category_t category = utf8proc_category(static_cast<utf8proc_int32_t>(code));
  return !unspaced && (text::is_letter(code) || text::is_digit(code) || category == UTF8PROC_CATEGORY_MN ||
                       category == UTF8PROC_CATEGORY_MC);
}

bool is_between_words(std::string_view text, size_t position) {
  return !is_part_of_word(text::character_before(text, position).code) ||
         !is_part_of_word(text::character_at(text, position).code);
}

// The character at `position`, which moves on. A run of white space reads as one space.
char32_t take(std::string_view text, size_t& position) {
  const text::Character first = text::character_at(text, position);
  position += first.size;
  if (!text::is_space(first.code)) return first.code;
  for (text::Character next; text::is_space((next = text::character_at(text, position)).code);)
    position += next.size;
  return U' ';
}

std::string in_form(text::UnicodeForm form, std::string_view text) {
  return text::normalize({text::unicode_normalizer(form)}, text);
}

}  // namespace

struct Glossary::Table {
  struct Spelling {
    std::u32string source;
    std::string target;
  };

  void add(std::string_view source, std::string_view target) {
    require(text::is_valid_utf8(source) && text::is_valid_utf8(target), "a term is not UTF-8");
    require(!text::is_blank(source) && !text::is_blank(target), "a term or its translation is blank");
    require(std::max(source.size(), target.size()) <= kMaxTermBytes, "a term is longer than {} bytes",
            kMaxTermBytes);
    // An accent may be a character of its own. Vocabularies have the joined form, and a source may have
    // either.
    for (const text::UnicodeForm form : {text::UnicodeForm::kNfc, text::UnicodeForm::kNfd})
      add_spelling(in_form(form, text::trim(source)), in_form(text::UnicodeForm::kNfc, text::trim(target)));
  }

  void add_spelling(std::string_view source, std::string target) {
    Spelling added{{}, std::move(target)};
    std::u32string key;
    for (size_t position = 0; position < source.size();)
      key += lowered(added.source.append(1, take(source, position)).back());
    std::vector<Spelling>& spellings = by_lower_case[key];
    for (const Spelling& other : spellings) {
      require(other.source != added.source || other.target == added.target,
              "'{}' is translated both as '{}' and as '{}'", printable(source), printable(other.target),
              printable(added.target));
      if (other.source == added.source) return;
    }
    spellings.push_back(std::move(added));
  }

  static const Spelling* best_spelling(const std::vector<Spelling>& spellings, const std::u32string& found) {
    const Spelling* best = nullptr;
    for (const Spelling& spelling : spellings) {
      if (spelling.source == found) return &spelling;
      const auto fits = [](char32_t term, char32_t text) { return term == text || term == lowered(term); };
      if (best == nullptr && std::equal(spelling.source.begin(), spelling.source.end(), found.begin(), fits))
        best = &spelling;
    }
    return best;
  }

  // Of size 0 if there is none.
  Match longest_at(std::string_view text, size_t start) const {
    Match match{start, 0, ""};
    std::u32string found;
    std::u32string key;
    for (size_t position = start; position < text.size();) {
      key += lowered(found.append(1, take(text, position)).back());
      const auto entry = by_lower_case.lower_bound(key);
      if (entry == by_lower_case.end() || entry->first.compare(0, key.size(), key) != 0) break;
      if (entry->first.size() > key.size() || !is_between_words(text, position)) continue;
      if (const Spelling* spelling = best_spelling(entry->second, found))
        match = {start, position - start, spelling->target};
    }
    return match;
  }

  std::map<std::u32string, std::vector<Spelling>> by_lower_case;
};

Glossary::Glossary(const std::vector<Term>& terms) {
  const auto table = std::make_shared<Table>();
  for (const Term& term : terms) table->add(term.source, term.target);
  table_ = table;
}

Glossary Glossary::read(const std::string& path, const std::string& from, const std::string& to) {
  text::LineReader reader(path);
  std::string text;
  for (std::string line; reader.next(line);) text += line + '\n';
  try {
    return parse(text, from, to);
  } catch (const Error& error) {
    fail("{}, {}", reader.name(), error.what());
  }
}

Glossary Glossary::parse(std::string_view text, const std::string& from, const std::string& to) {
  const auto table = std::make_shared<Table>();
  api::read_terms(text, from, to,
                  [&](const std::string& source, const std::string& target) { table->add(source, target); });
  Glossary glossary;
  glossary.table_ = table;
  return glossary;
}

std::vector<Glossary::Match> Glossary::find(std::string_view text) const {
  std::vector<Match> matches;
  for (size_t position = 0; table_ && position < text.size();) {
    Match match = is_between_words(text, position) ? table_->longest_at(text, position) : Match();
    position += match.size > 0 ? match.size : text::character_at(text, position).size;
    if (match.size > 0) matches.push_back(std::move(match));
  }
  return matches;
}

}  // namespace tolka
