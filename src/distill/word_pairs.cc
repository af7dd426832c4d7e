#include "distill/word_pairs.h"

#include <algorithm>
#include <map>
#include <utility>

#include "text/unicode.h"

namespace tolka::distill {
namespace {

// The runs of letters.
std::vector<std::string_view> words_in(std::string_view line) {
  std::vector<std::string_view> words;
  for (size_t at = 0, start = 0; start < line.size();) {
    const auto [code, size] = text::character_at(line, at);
    if (!text::is_letter(code) && !text::is_mark(code)) {
      if (at > start) words.push_back(line.substr(start, at - start));
      start = at + size;
    }
    at += size;
  }
  return words;
}

std::vector<int> distinct_words(std::string_view line, std::unordered_map<std::string, int>& numbers) {
  std::vector<int> words;
  for (const std::string_view word : words_in(line))
    words.push_back(numbers.emplace(word, numbers.size()).first->second);
  std::sort(words.begin(), words.end());
  words.erase(std::unique(words.begin(), words.end()), words.end());
  return words;
}

}  // namespace

std::deque<corpus::TextPair> WordPairs::read_sample(corpus::PairReader& reader) {
  constexpr size_t kSampleBytes = 12 << 20;
  std::deque<corpus::TextPair> sample;
  corpus::TextPair pair;
  for (size_t bytes = 0; bytes < kSampleBytes && reader.next(pair); sample.push_back(pair))
    bytes += sizeof pair + pair.source.size() + pair.target.size();
  return sample;
}

WordPairs::WordPairs(const std::deque<corpus::TextPair>& sample) {
  for (const corpus::TextPair& pair : sample) {
    for (const unsigned char byte : pair.source + pair.target) characters_[byte < 128 ? byte : 0] = true;
    const std::vector<int> sources = distinct_words(pair.source, source_words_);
    lines_of_sources_.resize(source_words_.size());
    for (const int word : sources) lines_of_sources_[word].push_back(static_cast<int>(target_lines_.size()));
    const std::vector<int>& targets = target_lines_.emplace_back(distinct_words(pair.target, target_words_));
    target_counts_.resize(target_words_.size());
    for (const int word : targets) ++target_counts_[word];
  }
  translations_.assign(source_words_.size(), kUnknown);
}

// By Dice's coefficient. Words that are in very many lines do the work of grammar, which no stand-in can.
int WordPairs::translation_of(int source_word) {
  constexpr double kLeastDice = 0.6;
  constexpr size_t kFewestLines = 3;
  int& translation = translations_[source_word];
  if (translation != kUnknown) return translation;
  const std::vector<int>& lines = lines_of_sources_[source_word];
  translation = kNone;
  if (lines.size() < kFewestLines || lines.size() > std::max<size_t>(target_lines_.size() / 20, 500))
    return kNone;
  std::map<int, int> meetings;
  for (const int line : lines) {
    for (const int word : target_lines_[line]) ++meetings[word];
  }
  double best = kLeastDice;
  for (const auto& [word, count] : meetings) {
    const double dice = 2.0 * count / static_cast<double>(lines.size() + target_counts_[word]);
    if (dice >= best) translation = dice > best ? word : kNone;
    best = std::max(best, dice);
  }
  return translation;
}

std::vector<std::pair<std::string_view, std::string_view>> WordPairs::find(const corpus::TextPair& pair) {
  // By their numbers. A word that the line has twice is empty.
  const auto single_words = [](std::string_view line, const std::unordered_map<std::string, int>& numbers) {
    std::map<int, std::string_view> words;
    for (const std::string_view word : words_in(line)) {
      const auto known = numbers.find(std::string(word));
      if (known != numbers.end() && !words.emplace(known->second, word).second) words[known->second] = {};
    }
    return words;
  };
  std::map<int, std::string_view> targets = single_words(pair.target, target_words_);
  std::vector<std::pair<std::string_view, std::string_view>> found;
  for (const auto& [number, word] : single_words(pair.source, source_words_)) {
    std::string_view& target = targets[translation_of(number)];
    if (!word.empty() && !target.empty()) found.emplace_back(word, std::exchange(target, {}));
  }
  std::sort(found.begin(), found.end(),
            [](const auto& a, const auto& b) { return a.first.data() < b.first.data(); });
  return found;
}

bool WordPairs::has_characters(std::string_view text) const {
  return std::all_of(text.begin(), text.end(), [&](unsigned char byte) { return characters_.at(byte); });
}

}  // namespace tolka::distill
