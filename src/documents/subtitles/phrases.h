// Finds the words in a cue's lines, and what in them starts a new utterance.
#pragma once

#include <set>

#include "documents/subtitles/markup.h"

namespace tolka::documents::subtitles {

// The part of a line that belongs to one sentence, with the style tags that touch it. Dialogue dashes, names
// of speakers, brackets and notes of music lie between phrases.
struct Phrase {
  std::vector<Token> tokens;
  bool starts_passage = false;
};

// "Ann Lee", if the line starts with "Ann Lee: ". Else empty.
std::string_view possible_speaker(std::string_view line);

class PhraseFinder {
 public:
  // A name in capitals is always a speaker's; another is if it is among `speakers`.
  explicit PhraseFinder(const std::set<std::string, std::less<>>& speakers) : speakers_(&speakers) {}

  // The lines come in order.
  std::vector<Phrase> split(const std::vector<Token>& line, std::string_view text);
  void end_cue();

 private:
  std::vector<TextRange> find_separators(std::string_view plain) const;
  void pass(std::string_view separator);
  void set_speaker(std::string_view name);

  const std::set<std::string, std::less<>>* speakers_;
  std::string speaker_;
  bool at_boundary_ = true;
  bool has_music_ = false;
  bool in_parentheses_ = false;
};

// Takes an ellipsis off one end, unless the phrase has nothing else. Returns whether it did.
bool remove_leading_ellipsis(Phrase& phrase);
bool remove_trailing_ellipsis(Phrase& phrase);

}  // namespace tolka::documents::subtitles
