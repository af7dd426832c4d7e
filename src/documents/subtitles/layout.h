// Puts a passage's translation in the places of its phrases.
#pragma once

#include "documents/subtitles/markup.h"

namespace tolka::documents::subtitles {

// Where a phrase was.
struct Slot {
  struct FixedTag {
    std::string text;
    double position = 0;  // As a share of the phrase.
  };

  TextRange range;
  Style before = kPlain;
  Style after = kPlain;
  size_t characters = 0;
  // Only a line end is between it and the passage's slot before it, in one cue. So it may be left out.
  bool is_next_line = false;
  std::vector<FixedTag> fixed_tags;
};

struct StyledText {
  Style style = kPlain;
  std::string text;
};

struct Word {
  std::vector<StyledText> runs;
  bool follows_space = false;  // False within Chinese and Japanese, where each character is a word.
};

using Words = std::vector<Word>;

// The words of each slot. They are divided at the wraps unless that leaves a slot empty; then by the lengths
// of the phrases. If there are too few, the last lines of a cue get none, and cues repeat a word. Returns
// nothing if there is no word at all. `pair_styles` is by the ids of pairs, and `base` is the style outside
// them.
std::vector<Words> divide(const Inlines& translation, const std::vector<const Slot*>& slots, Style base,
                          const std::vector<Style>& pair_styles);

// `style` is the one before the words, and becomes that of the last.
std::string spell_words(const Words& words, const Slot& slot, Dialect dialect, const Styles& styles,
                        Style& style);

}  // namespace tolka::documents::subtitles
