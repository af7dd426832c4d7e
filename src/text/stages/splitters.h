// The stages that cut a text into words, which Hugging Face calls pre-tokenizers.
#pragma once

#include <vector>

#include "text/stages/pattern.h"

namespace tolka::text {

struct Word {
  std::string_view text;
  bool is_first = false;  // It starts where the whole text does.
};

class LaterStages;
using Splitter = std::function<void(Word word, const LaterStages& pass_on)>;
using OnWord = std::function<void(std::string_view word)>;

// Takes a word through the splitters from `stage` on, and its parts to `on_word`. Empty ones are dropped.
class LaterStages {
 public:
  LaterStages(const std::vector<Splitter>& splitters, const OnWord& on_word, size_t stage = 0)
      : splitters_(splitters), on_word_(on_word), stage_(stage) {}

  void operator()(Word word) const {
    if (word.text.empty()) return;
    if (stage_ == splitters_.size()) return on_word_(word.text);
    splitters_[stage_](word, {splitters_, on_word_, stage_ + 1});
  }

 private:
  const std::vector<Splitter>& splitters_;
  const OnWord& on_word_;
  size_t stage_;
};

// What becomes of a pattern's matches.
enum class Matches { kRemoved, kIsolated, kJoinedToPrevious, kJoinedToNext, kJoinedToEachOther };
// If `inverted`, what lies between the matches is treated so instead.
Splitter split_at(Pattern pattern, Matches matches, bool inverted = false);
Splitter split_at_spaces();
Splitter split_at_punctuation(Matches matches);
Splitter split_as_gpt2();

enum class MarkFirst { kNever, kOfText, kOfEachWord };
// Writes spaces as `mark`, and puts one in front where there is none.
Splitter mark_spaces(std::string mark, MarkFirst mark_first);

}  // namespace tolka::text
