#pragma once

#include <algorithm>
#include <vector>

#include "core/dtype.h"

namespace tolka::api {

// Times are in frames from the start of a window.
struct TimedSpan {
  Index start = 0;
  Index end = 0;
  std::vector<int> tokens;  // Without timestamps.
};

struct TimedSpans {
  std::vector<TimedSpan> spans;
  Index next_start = 0;  // Of the next window; at least 1.
};

// End to end.
inline std::vector<int> tokens_of(const std::vector<TimedSpan>& spans) {
  std::vector<int> tokens;
  for (const TimedSpan& span : spans) tokens.insert(tokens.end(), span.tokens.begin(), span.tokens.end());
  return tokens;
}

// Cuts what Whisper wrote for a window with `frames` of sound. Two timestamps in a row part two spans. If the
// last of several spans is not closed, the window has cut it short, and it is left to the next one.
inline TimedSpans cut_at_timestamps(const std::vector<int>& tokens, int first_timestamp, Index frames) {
  constexpr Index kFramesPerTimestamp = 2;
  TimedSpans result{{}, frames};
  TimedSpan span;
  bool is_closed = false;
  for (const int token : tokens) {
    const Index time = std::min(kFramesPerTimestamp * (token - first_timestamp), frames);
    is_closed = time >= 0 && !span.tokens.empty();
    if (time < 0) {
      span.tokens.push_back(token);
    } else if (is_closed) {
      result.spans.push_back({span.start, std::max(span.start, time), span.tokens});
      span = {time, 0, {}};
    } else {
      span.start = time;
    }
  }
  if (is_closed) return result;
  if (!result.spans.empty() && result.spans.back().end > 0) {
    result.next_start = result.spans.back().end;
  } else {
    result.spans.push_back({span.start, frames, span.tokens});
  }
  return result;
}

}  // namespace tolka::api
