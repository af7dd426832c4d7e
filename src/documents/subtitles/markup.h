// The tags and escapes within a cue's text.
#pragma once

#include <map>

#include "documents/subtitles/cues.h"

namespace tolka::documents::subtitles {

// A stack of open tags, such as <font color="red"><i>. Equal stacks have the same number.
using Style = size_t;
constexpr Style kPlain = 0;

class Styles {
 public:
  Style opened(Style outer, std::string_view start_tag, std::string_view end_tag);
  // Nothing if no such tag is open.
  std::optional<Style> closed(Style style, std::string_view end_tag) const;

  // The tags that both start with.
  Style common(Style a, Style b) const;
  // The styles within `outer` up to `inner`, from the outside.
  std::vector<Style> path(Style outer, Style inner) const;
  // The tags that lead from one to the other.
  std::string transition(Style from, Style to) const;

 private:
  struct Node {
    Style outer = kPlain;
    size_t depth = 0;
    std::string start_tag;
    std::string end_tag;
  };

  std::vector<Node> nodes_{1};
  std::map<std::pair<Style, std::string>, Style> numbers_;
};

struct Token {
  enum Kind {
    kCharacter,
    kStyleTag,
    kFixedTag,    // Belongs to its cue and not to a word, as a timestamp or {\an8}.
    kDroppedTag,  // Means nothing in a translation: ruby text, or an end tag with no start.
    kVoice,       // <v Name>
    kBreak,       // <br>, \N or </v>
  };

  Kind kind = kCharacter;
  TextRange range;
  std::string text;  // What a reader sees. A line feed for a voice or a break.
  Style before = kPlain;
  Style after = kPlain;
};

// `style` is the one at the line's start, and becomes the one at its end.
std::vector<Token> tokenize(std::string_view text, TextRange line, Dialect dialect, Styles& styles,
                            Style& style);

std::string plain_text_of(const std::vector<Token>& tokens);

// SRT has no escapes, so a space breaks up what would be read as a tag or an arrow.
std::string escape_cue_text(std::string_view text, Dialect dialect);

}  // namespace tolka::documents::subtitles
