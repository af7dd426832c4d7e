// A segment's text as the pieces that subtitles keep whole, each with its times.
#pragma once

#include "core/dtype.h"
#include "tolka/transcriber.h"

namespace tolka::api {

// A Chinese or Japanese character counts as two.
constexpr Index kLineWidth = 42;
constexpr Index kMaxCueMs = 7000;

// A word, a character of Chinese or Japanese, or a part of a word that is too long for a line.
struct TextPiece {
  std::string text;  // Valid UTF-8, with no space.
  bool follows_space = false;
  Index width = 0;  // At most kLineWidth, even when it is escaped for SRT.
  Index start = 0;  // In milliseconds. Times never go back.
  Index end = 0;
  bool continues_word = false;
  bool ends_sentence = false;
};

// The pieces of a word, or of a segment without words, share its time by their widths.
std::vector<TextPiece> pieces_of(const Segment& segment);

// Sets `ends_sentence` of all but the last, which depends on what follows.
void mark_sentence_ends(std::vector<TextPiece>& pieces);

// The text from `begin` up to `end`.
std::string text_of(const std::vector<TextPiece>& pieces, size_t begin, size_t end);

// Whether a space goes between two segments' texts.
bool needs_space(std::string_view before, std::string_view after);

// What is no time, such as a negative number, is 0.
Index milliseconds_of(double seconds);

}  // namespace tolka::api
