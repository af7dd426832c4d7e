#include "text/stages/splitters.h"

#include <utf8proc.h>

#include <utility>

#include "text/stages/gpt2_words.h"
#include "text/unicode.h"

namespace tolka::text {
namespace {

// Gathers a word's stretches, which are matches or gaps, into parts.
class Parts {
 public:
  Parts(Word word, Matches matches, const LaterStages& pass_on)
      : word_(word), matches_(matches), pass_on_(pass_on) {}

  size_t end() const { return end_; }

  void add(size_t end, bool is_match) {
    if (!joins(is_match)) flush();
    end_ = end;
    after_match_ = is_match;
    if (is_match && matches_ == Matches::kRemoved) begin_ = end;
  }

  void flush() {
    pass_on_({word_.text.substr(begin_, end_ - begin_), word_.is_first && begin_ == 0});
    begin_ = end_;
  }

 private:
  bool joins(bool is_match) const {
    if (matches_ == Matches::kJoinedToPrevious) return is_match && !after_match_;
    if (matches_ == Matches::kJoinedToNext) return after_match_ && !is_match;
    return matches_ == Matches::kJoinedToEachOther && is_match == after_match_;
  }

  Word word_;
  Matches matches_;
  const LaterStages& pass_on_;
  size_t begin_ = 0;
  size_t end_ = 0;
  bool after_match_ = false;
};

bool is_punctuation(char32_t code) {
  const utf8proc_category_t category = utf8proc_category(code);
  return category >= UTF8PROC_CATEGORY_PC &&
         category <= (code < 0x80 ? UTF8PROC_CATEGORY_SO : UTF8PROC_CATEGORY_PO);
}

}  // namespace

Splitter split_at(Pattern pattern, Matches matches, bool inverted) {
  return [pattern = std::move(pattern), matches, inverted](Word word, const LaterStages& pass_on) {
    Parts parts(word, matches, pass_on);
    pattern(word.text, [&parts, inverted](size_t begin, size_t end) {
      if (begin > parts.end()) parts.add(begin, inverted);
      parts.add(end, !inverted);
    });
    if (word.text.size() > parts.end()) parts.add(word.text.size(), inverted);
    parts.flush();
  };
}

Splitter split_at_spaces() {
  return split_at(character_pattern(is_space), Matches::kRemoved);
}

Splitter split_at_punctuation(Matches matches) {
  return split_at(character_pattern(is_punctuation), matches);
}

Splitter split_as_gpt2() {
  return [](Word rest, const LaterStages& pass_on) {
    while (!rest.text.empty()) {
      const std::string_view word = first_gpt2_word(rest.text);
      pass_on({word, rest.is_first});
      rest = {rest.text.substr(word.size()), false};
    }
  };
}

Splitter mark_spaces(std::string mark, MarkFirst mark_first) {
  return [mark = std::move(mark), mark_first](Word word, const LaterStages& pass_on) {
    std::string marked(word.text);
    replace_all(marked, " ", mark);
    const bool wants_mark =
        mark_first == MarkFirst::kOfEachWord || (mark_first == MarkFirst::kOfText && word.is_first);
    if (wants_mark && marked.compare(0, mark.size(), mark) != 0) marked.insert(0, mark);
    pass_on({marked, word.is_first});
  };
}

}  // namespace tolka::text
