#include <algorithm>
#include <numeric>

#include "metrics/string_metric.h"
#include "text/unicode.h"

namespace tolka::metrics {
namespace {

std::vector<std::u32string> words_of(std::string_view line) {
  std::vector<std::u32string> words(1);
  for (size_t at = 0; at < line.size();) {
    const text::Character character = text::character_at(line, at);
    const char32_t code = character.code;
    if (text::is_space(code) && !words.back().empty()) words.emplace_back();
    if (text::is_letter(code) || text::is_digit(code) || text::is_mark(code))
      words.back() += text::upper_case(code);
    at += character.size;
  }
  if (words.back().empty()) words.pop_back();
  return words;
}

size_t edit_distance(const std::vector<std::u32string>& a, const std::vector<std::u32string>& b) {
  std::vector<size_t> costs(b.size() + 1);
  std::iota(costs.begin(), costs.end(), 0);
  for (const std::u32string& word : a) {
    size_t diagonal = costs[0]++;
    for (size_t j = 0; j < b.size(); ++j) {
      const size_t replaced = diagonal + (word == b[j] ? 0 : 1);
      diagonal = costs[j + 1];
      costs[j + 1] = std::min({replaced, costs[j] + 1, diagonal + 1});
    }
  }
  return costs.back();
}

}  // namespace

double word_error_rate(const std::vector<std::string>& hypotheses,
                       const std::vector<std::string>& references) {
  size_t errors = 0;
  size_t words = 0;
  for (size_t i = 0; i < references.size(); ++i) {
    const std::vector<std::u32string> wanted = words_of(references[i]);
    errors += edit_distance(words_of(hypotheses[i]), wanted);
    words += wanted.size();
  }
  return 100 * static_cast<double>(errors) / static_cast<double>(std::max<size_t>(words, 1));
}

}  // namespace tolka::metrics
