// The blocks of SRT and WebVTT files.
#pragma once

#include <optional>

#include "documents/source_text.h"

namespace tolka::documents::subtitles {

enum class Dialect { kSrt, kVtt };

struct Cue {
  Index start = 0;  // In milliseconds.
  Index end = 0;
  std::vector<TextRange> lines;  // Of its text. None is blank.
};

struct Track {
  std::vector<Cue> cues;
  std::optional<TextRange> language;  // The value of WebVTT's Language header.
};

// Whether a line is a cue's start and end, or is meant to be but has a mistyped time or arrow.
bool looks_like_times(std::string_view line);

// A line of times starts a cue, whether or not a number and a blank line come before it.
Track parse_track(std::string_view text, Dialect dialect);

}  // namespace tolka::documents::subtitles
