#include "api/speech/words.h"

#include <algorithm>
#include <utility>

#include "text/spacing.h"

namespace tolka::api {
namespace {

// Chinese and Japanese, and Thai, Lao, Tibetan, Myanmar and Khmer.
bool is_in_unspaced_script(char32_t code) {
  return text::is_unspaced(code) || (code >= 0xe00 && code <= 0x109f) || (code >= 0x1780 && code <= 0x17ff);
}

// One token, or the few that make up whole characters.
struct Piece {
  std::string text;
  const TimedToken* first;
  const TimedToken* last;

  bool is_spoken() const {
    for (size_t i = 0; i < text.size(); i += text::character_at(text, i).size) {
      const char32_t code = text::character_at(text, i).code;
      if (text::is_letter(code) || text::is_digit(code) || text::is_mark(code)) return true;
    }
    return false;
  }
};

Piece next_piece(const TimedToken* first, const TimedToken* end, const text::Tokenizer& tokenizer) {
  constexpr size_t kLongestCharacter = 4;
  std::string bytes(tokenizer.bytes_of(first->id));
  const TimedToken* last = first;
  for (; last + 1 != end; bytes += tokenizer.bytes_of((++last)->id)) {
    const size_t invalid = bytes.size() - text::valid_utf8_length(bytes);
    if (invalid == 0 || invalid >= kLongestCharacter) break;
  }
  return {on_one_line(text::repair_utf8(bytes)), first, last};
}

bool starts_word(const Piece& piece, const SpokenWord& word, bool word_is_spoken) {
  const char32_t code = text::character_at(piece.text, 0).code;
  if (text::is_space(code)) return !text::is_blank(word.text);
  const char32_t before = text::character_before(word.text, word.text.size()).code;
  return word_is_spoken && text::is_letter(code) &&
         (is_in_unspaced_script(code) || is_in_unspaced_script(before));
}

// A word's time leaves out its punctuation, which takes the pauses.
void add_words(const TimedToken* token, const TimedToken* end, const text::Tokenizer& tokenizer,
               std::vector<SpokenWord>& words) {
  const size_t first_word = words.size();
  bool is_spoken = false;
  while (token != end) {
    const Piece piece = next_piece(token, end, tokenizer);
    if (words.size() == first_word || starts_word(piece, words.back(), is_spoken)) {
      words.push_back({"", {}, token->start, piece.last->end, 0, words.size() == first_word});
      is_spoken = false;
    }
    SpokenWord& word = words.back();
    word.text += piece.text;
    if (piece.is_spoken()) {
      if (!std::exchange(is_spoken, true)) word.start = token->start;
      word.end = piece.last->end;
    }
    for (; token <= piece.last; ++token) {
      word.tokens.push_back(token->id);
      word.probability += (token->probability - word.probability) / static_cast<double>(word.tokens.size());
    }
  }
  if (words.size() > first_word && text::is_blank(words.back().text)) words.pop_back();
}

}  // namespace

std::string on_one_line(std::string text) {
  std::replace_if(
      text.begin(), text.end(), [](char c) { return c == '\r' || c == '\n'; }, ' ');
  return text;
}

std::vector<SpokenWord> words_of(const std::vector<TimedSpan>& spans, const std::vector<TimedToken>& tokens,
                                 const text::Tokenizer& tokenizer) {
  std::vector<SpokenWord> words;
  const TimedToken* first = tokens.data();
  for (const TimedSpan& span : spans) {
    add_words(first, first + span.tokens.size(), tokenizer, words);
    first += span.tokens.size();
  }
  return words;
}

void set_words(std::vector<TimedWord> words, Segment& segment) {
  std::string joined;
  for (const TimedWord& word : words) joined += word.text;
  segment.text = text::trim(joined);
  segment.start = words.front().start;
  segment.end = words.back().end;
  segment.words = std::move(words);
}

}  // namespace tolka::api
