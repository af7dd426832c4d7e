#include "api/translation/capitals.h"

#include <utility>

#include "api/translation/characters.h"

namespace tolka::api {
namespace {

// Acronyms and keywords that spell a common word.
bool is_name(std::string_view word) {
  constexpr std::string_view kNames =
      " ACT AIDS BASIC CAD DELETE FALSE FAST GET HEAD HOME INSERT ISIS LED MIT NULL PATCH PATH PIN POST PUT "
      "RAM REST "
      "SAT SELECT SOAP SWIFT TRUE UPDATE WHO ZIP ";
  return kNames.find(" " + std::string(word) + " ") != std::string_view::npos;
}

// A space that is a token of its own does not count, and an unknown token counts as many.
size_t count_tokens(const text::Tokenizer& tokenizer, const std::string& word) {
  size_t count = 0;
  for (const int32_t token : tokenizer.encode(" " + word))
    count += tokenizer.is_special(token) ? word.size() : tokenizer.bytes_of(token) == " " ? 0 : 1;
  return count;
}

std::string with_initial(std::string_view word) {
  const size_t size = text::character_at(word, 0).size;
  return std::string(word.substr(0, size)) + in_lower_case(word.substr(size));
}

bool has_capitals_in_a_row(std::string_view sentence) {
  bool follows_capital = false;
  return skip_forward(sentence, 0, [&](char32_t code) {
           return !std::exchange(follows_capital, is_capital(code)) || !follows_capital;
         }) < sentence.size();
}

}  // namespace

Capitals find_capitals(std::string_view sentence, const std::vector<ProtectedSpan>& spans,
                       const text::Tokenizer& tokenizer) {
  Capitals found;
  if (!has_capitals_in_a_row(sentence)) return found;
  std::vector<Span> words;
  size_t first_word = sentence.size();
  bool has_other_words = false;
  const auto is_part = [](char32_t code) { return is_in_spaced_word(code) || text::is_letter(code); };
  for (size_t at = 0; at < sentence.size();) {
    const size_t start = skip_forward(sentence, at, [&](char32_t code) { return !is_part(code); });
    const Span word{start, at = skip_forward(sentence, start, is_part)};
    if (!has_letter(word.of(sentence)) || any_overlaps(spans, word)) continue;
    first_word = std::min(first_word, start);
    const auto is_in_capitals = [](char32_t code) {
      return is_capital(code) || text::is_mark(code) || code == U'ß';
    };
    const auto is_in_code = [](char32_t code) { return is_capital(code) || text::is_digit(code); };
    if (skip_forward(sentence, start, is_in_capitals) == word.end) {
      words.push_back(word);
    } else if (skip_forward(sentence, start, is_in_code) < word.end) {
      has_other_words = true;
    }
  }
  const bool is_phrase = !has_other_words && words.size() > 1;
  for (const Span& span : words) {
    const std::string word(span.of(sentence));
    const bool follows_apostrophe =
        text::is_one_of(code_before(sentence, span.start), U"'’") && span.size() <= 2;
    const bool is_initial = word == "I" || (text::character_at(word, 0).size == word.size() &&
                                            code_at(sentence, span.end) == '.' && !follows_apostrophe);
    if (is_initial || (!is_phrase && (word.size() < 3 || is_name(word)))) continue;
    // The spelling of the fewest tokens is the one that the model has seen most.
    std::string normal = with_initial(word);
    size_t count = count_tokens(tokenizer, normal);
    const std::string lower = in_lower_case(word);
    const size_t lower_count = count_tokens(tokenizer, lower);
    if (span.start != first_word && (lower_count <= count || follows_apostrophe)) normal = lower;
    count = std::min(count, lower_count);
    const size_t own_count = count_tokens(tokenizer, word);
    if (is_phrase ? count <= own_count : count < own_count && (!has_other_words || lower_count == 1))
      found.edits.push_back({span, std::move(normal)});
  }
  found.is_whole = !has_other_words && !found.edits.empty();
  return found;
}

}  // namespace tolka::api
