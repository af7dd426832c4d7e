#include "api/translation/words.h"

#include <utf8proc.h>

#include <algorithm>
#include <utility>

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

struct Placed {
  Span span;
  Word* word;
};

// The words, grouped by the innermost link that holds them on one side. The last group is in none.
std::vector<std::vector<Placed>> by_link(std::vector<Word>& words, const std::vector<Link>& links,
                                         Span Link::*side) {
  std::vector<std::vector<Placed>> groups(links.size() + 1);
  size_t end = 0;
  for (Word& word : words) {
    const Span span{end + word.gap.size(), end + word.gap.size() + word.text.size()};
    end = span.end;
    size_t group = links.size();
    for (size_t i = 0; i < links.size(); ++i) group = (links[i].*side).overlaps(span) ? i : group;
    if (!span.empty()) groups[group].push_back({span, &word});
  }
  return groups;
}

void spread(const std::vector<Placed>& sources, const std::vector<Placed>& targets) {
  const auto length_of = [](const std::vector<Placed>& words) {
    double length = 0;
    for (const Placed& word : words) length += static_cast<double>(word.span.size());
    return length;
  };
  const double scale = length_of(sources) / length_of(targets);
  double end = 0;
  for (const auto& [span, word] : targets) {
    const double start = std::exchange(end, end + scale * static_cast<double>(span.size()));
    const auto is_same = [word = word](const Placed& source) { return source.word->text == word->text; };
    const bool is_copy = word->text.size() > 2 && std::count_if(sources.begin(), sources.end(), is_same) == 1;
    double at = 0;
    for (const Placed& source : sources) {
      const double from = std::exchange(at, at + static_cast<double>(source.span.size()));
      const double share = is_copy ? (is_same(source) ? 1 : 0) : std::min(at, end) - std::max(from, start);
      if (share > 0) word->origins.push_back({source.span, static_cast<float>(share)});
    }
    settle(word->origins);
  }
}

}  // namespace

void estimate_origins(std::vector<Word>& words, std::string_view source, const std::vector<Link>& links) {
  std::vector<size_t> cuts;
  for (const Link& link : links) cuts.insert(cuts.end(), {link.source.start, link.source.end});
  std::sort(cuts.begin(), cuts.end());
  std::vector<Word> source_words = words_of(source, cuts);
  const auto sources = by_link(source_words, links, &Link::source);
  const auto targets = by_link(words, links, &Link::target);
  for (size_t i = 0; i < targets.size(); ++i) {
    if (!targets[i].empty()) spread(sources[i], targets[i]);
  }
}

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
