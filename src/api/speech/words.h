// From a transcript's tokens to its words. Times are in frames from the start of a window.
#pragma once

#include "api/speech/timed_spans.h"
#include "audio/log_mel.h"
#include "text/tokenizer.h"
#include "tolka/transcriber.h"

namespace tolka::api {

inline double seconds_of(Index frames) {
  return static_cast<double>(frames * audio::LogMelWindows::kHop) / audio::LogMelWindows::kSampleRate;
}

// With spaces for line ends.
std::string on_one_line(std::string text);

struct TimedToken {
  int id;
  Index start;
  Index end;
  double probability;
};

struct SpokenWord {
  std::string text;  // As in TimedWord.
  std::vector<int> tokens;
  Index start = 0;
  Index end = 0;
  double probability = 0;
  bool starts_span = false;
};

// `tokens` are those of the spans, end to end. No word is blank.
std::vector<SpokenWord> words_of(const std::vector<TimedSpan>& spans, const std::vector<TimedToken>& tokens,
                                 const text::Tokenizer& tokenizer);

// The segment's times and text become those of the words, of which there is at least one.
void set_words(std::vector<TimedWord> words, Segment& segment);

}  // namespace tolka::api
