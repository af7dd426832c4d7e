// Joins the phrases of a track into passages.
#pragma once

#include "documents/subtitles/layout.h"

namespace tolka::documents::subtitles {

struct Sentence {
  Passage passage;
  std::vector<size_t> slots;  // One more than it has wraps.
  Style base = kPlain;        // What all its words have. It is not among the passage's pairs.
};

struct Script {
  Styles styles;
  std::vector<Style> pair_styles;  // By id.
  std::vector<Slot> slots;         // In the file's order.
  std::vector<Sentence> sentences;
  // Roll-up captions show a line again in the next cue. From the slot of each repeat to that of the first
  // showing.
  std::map<size_t, size_t> repeats;
};

Script find_sentences(std::string_view text, const std::vector<Cue>& cues, Dialect dialect);

}  // namespace tolka::documents::subtitles
