#include "api/translation/words.h"

#include <utf8proc.h>

#include <algorithm>

#include "text/spacing.h"

namespace tolka::api {
namespace {

// Where each token lies in a text. The tokenizer may have changed the text or lacked a character, so a token
// that is not found nearby gets what the others leave. One that is `nullopt` stands for no text.
std::vector<Span> locate(const std::vector<std::optional<std::string_view>>& tokens, std::string_view text) {
  constexpr size_t kLookAhead = 12;
  std::vector<Span> spans;
  std::vector<size_t> lost;
  size_t at = 0;
  const auto fill_gap = [&](size_t end) {
    const std::string_view gap = text::trim(text.substr(at, end - at));
    if (!gap.empty()) {
      const auto start = static_cast<size_t>(gap.data() - text.data());
      for (const size_t index : lost) spans[index] = {start, start + gap.size()};
    }
    lost.clear();
  };
  for (const std::optional<std::string_view>& token : tokens) {
    spans.push_back({at, at});
    if (!token) continue;
    const std::string_view bytes = text::trim(*token);
    const size_t found =
        text.substr(0, at + bytes.size() + kLookAhead * (1 + 4 * lost.size())).find(bytes, at);
    if (bytes.empty() || found == std::string_view::npos) {
      lost.push_back(spans.size() - 1);
      continue;
    }
    fill_gap(found);
    at = found + bytes.size();
    spans.back() = {found, at};
  }
  fill_gap(text.size());
  return spans;
}

std::string_view bytes_of(const text::Tokenizer& tokenizer, const std::string& piece) {
  const std::optional<int32_t> id = tokenizer.find(piece);
  return id ? tokenizer.bytes_of(*id) : std::string_view();
}

std::vector<Span> source_spans(std::string_view source, const Translation& translation,
                               const Tokenizers& tokenizers) {
  std::vector<std::optional<std::string_view>> tokens;
  tokens.reserve(translation.source_pieces.size());
  for (const std::string& piece : translation.source_pieces)
    tokens.emplace_back(bytes_of(tokenizers.source, piece));
  // A long sentence was translated in parts.
  for (const Token& token : translation.tokens) {
    std::fill_n(tokens.begin() + token.first_source,
                std::min(tokenizers.leading_tokens, token.alignment.size()), std::nullopt);
  }
  return locate(tokens, source);
}

bool is_within_word(char32_t code) {
  const utf8proc_category_t category = utf8proc_category(static_cast<utf8proc_int32_t>(code));
  return category >= UTF8PROC_CATEGORY_LU && category <= UTF8PROC_CATEGORY_NO && !text::is_unspaced(code);
}

// "1st" and "H2O" may well have tags inside.
bool are_of_one_word(char32_t first, char32_t second) {
  return is_within_word(first) && is_within_word(second) && text::is_digit(first) == text::is_digit(second);
}

// Leaves only the origins that matter, and gives the attention to special tokens no weight.
void settle(std::vector<Word::Origin>& origins) {
  const auto is_void = [](const Word::Origin& origin) {
    return origin.span.empty() || origin.share < 0.005F;
  };
  origins.erase(std::remove_if(origins.begin(), origins.end(), is_void), origins.end());
  float sum = 0;
  for (const Word::Origin& origin : origins) sum += origin.share;
  for (Word::Origin& origin : origins) origin.share /= sum;
  origins.shrink_to_fit();
}

}  // namespace

float share_within(const Word& word, Span span) {
  float sum = 0;
  for (const Word::Origin& origin : word.origins) {
    const size_t start = std::max(origin.span.start, span.start);
    const size_t end = std::min(origin.span.end, span.end);
    if (start < end)
      sum += origin.share * static_cast<float>(end - start) / static_cast<float>(origin.span.size());
  }
  return sum;
}

std::vector<Word> words_of(std::string_view text, const std::vector<size_t>& cuts) {
  std::vector<Word> words;
  char32_t before = 0;
  utf8proc_int32_t state = 0;
  for (size_t at = 0; at < text.size();) {
    const auto [code, size] = text::character_at(text, at);
    const bool is_new_grapheme = utf8proc_grapheme_break_stateful(
        static_cast<utf8proc_int32_t>(before), static_cast<utf8proc_int32_t>(code), &state);
    const bool goes_on = !text::is_space(code) && (!is_new_grapheme || are_of_one_word(before, code)) &&
                         !std::binary_search(cuts.begin(), cuts.end(), at);
    if (words.empty() || (!words.back().text.empty() && !goes_on)) words.emplace_back();
    (text::is_space(code) ? words.back().gap : words.back().text) += text.substr(at, size);
    before = code;
    at += size;
  }
  return words;
}

void align(std::vector<Word>& words, std::string_view source, const Translation& translation,
           const Tokenizers& tokenizers) {
  const std::vector<Span> sources = source_spans(source, translation, tokenizers);
  std::vector<std::optional<std::string_view>> tokens;
  tokens.reserve(translation.tokens.size());
  for (const Token& token : translation.tokens) tokens.emplace_back(bytes_of(tokenizers.target, token.piece));
  const std::vector<Span> targets = locate(tokens, translation.text);

  size_t first = 0;
  size_t end = 0;
  for (Word& word : words) {
    const size_t start = end + word.gap.size();
    end = start + word.text.size();
    for (const Span& span : sources) word.origins.push_back({span, 0});
    while (first < targets.size() && targets[first].end <= start) ++first;
    for (size_t i = first; i < targets.size() && targets[i].start < end; ++i) {
      const Token& token = translation.tokens[i];
      if (targets[i].empty()) continue;
      for (size_t j = 0; j < token.alignment.size(); ++j)
        word.origins[token.first_source + j].share += token.alignment[j];
    }
    settle(word.origins);
  }
}

}  // namespace tolka::api
