#include "audio/speech_windows.h"

#include <algorithm>
#include <cmath>
#include <numeric>
#include <utility>

namespace tolka::audio {
namespace {

// In frames. A shorter pause is kept whole, in case it holds faint speech.
constexpr Index kShortenedPause = 200;
// Kept on each side of a longer one, for the faint starts and ends of words.
constexpr Index kMargin = 40;
// Held beyond a full window, to see how long a pause at its end is.
constexpr Index kLookahead = 100;

bool has_speech(const SpeechWindow& window) {
  return std::any_of(window.begin(), window.end(), [](const Frame& frame) { return frame.is_active; });
}

// The middle of the quietest tenth of a second in [first, last).
Index quietest(const SpeechWindow& frames, Index first, Index last) {
  constexpr Index kSpan = 10;
  std::vector<double> sums{0};
  for (Index i = first; i < last; ++i) {
    const auto& samples = frames[i].samples;
    sums.push_back(std::inner_product(samples.begin(), samples.end(), samples.begin(), sums.back()));
  }
  if (last - first < kSpan) return last;
  Index best = 0;
  for (Index i = 0; i + kSpan <= last - first; ++i) {
    if (sums[i + kSpan] - sums[i] <= sums[best + kSpan] - sums[best]) best = i;
  }
  return first + best + kSpan / 2;
}

}  // namespace

std::vector<float> log_mel(const SpeechWindow& window, int bins, Index frames) {
  const auto source = [&](std::vector<float>& samples) {
    samples.reserve(window.size() * LogMelWindows::kHop);
    for (const Frame& frame : window)
      samples.insert(samples.end(), frame.samples.begin(), frame.samples.end());
    return false;
  };
  return LogMelWindows(source, bins, frames).window(0);
}

std::optional<SpeechWindow> SpeechWindows::next() {
  for (;;) {
    const auto held = static_cast<Index>(held_.size());
    const bool is_due =
        held >= max_frames_ + kLookahead || (is_live_ && held > 0 && pause_length_ >= kLongPause);
    if (!is_due && read_frame()) continue;
    if (held == 0) return std::nullopt;
    const auto cut = held_.begin() + (held <= max_frames_ ? held : best_cut());
    SpeechWindow window(held_.begin(), cut);
    held_.erase(held_.begin(), cut);
    was_full_ = held >= max_frames_ + kLookahead || has_speech(held_);
    if (has_speech(window)) return window;
  }
}

// Places one more frame. False at the end.
bool SpeechWindows::read_frame() {
  for (;;) {
    if (const std::optional<bool> is_active = activity_.take_verdict()) {
      unjudged_.front().is_active = *is_active;
      place(unjudged_.front());
      unjudged_.pop_front();
      return true;
    }
    if (samples_.size() - used_ >= LogMelWindows::kHop) {
      Frame& frame = unjudged_.emplace_back();
      std::copy_n(&samples_[used_], frame.samples.size(), frame.samples.begin());
      used_ += frame.samples.size();
      frame.position = frames_read_++;
      activity_.add_frame(frame.samples.data());
    } else if (!source_has_ended_) {
      samples_.erase(samples_.begin(), samples_.begin() + static_cast<Index>(std::exchange(used_, 0)));
      source_has_ended_ = !source_(samples_);
    } else if (!unjudged_.empty()) {
      activity_.finish();
    } else {
      return false;
    }
  }
}

void SpeechWindows::place(const Frame& frame) {
  pause_length_ = frame.is_active ? 0 : pause_length_ + 1;
  pause_.push_back(frame);
  if (pause_length_ <= kMargin) {
    held_.insert(held_.end(), pause_.begin(), pause_.end());
    pause_.clear();
  }
  while (pause_length_ >= kShortenedPause && static_cast<Index>(pause_.size()) > kMargin) pause_.pop_front();
}

// A long pause is likely to end a sentence, and a full window saves work. So a pause is as good as one twice
// as long that comes a sixth of a window earlier.
Index SpeechWindows::best_cut() const {
  const auto held = static_cast<Index>(held_.size());
  const Index earliest = max_frames_ / 3;
  std::optional<Index> best;
  double best_score = 0;
  for (Index start = 0, end = 0; start <= max_frames_; start = end + 1) {
    for (end = start; end < held && !held_[end].is_active;) ++end;
    const Index cut = std::min(end == held ? end : (start + end) / 2, max_frames_);
    if (end == start || start == 0 || cut < earliest) continue;
    const Index length = end < held ? held_[end].position - held_[start].position : pause_length_;
    const double score = std::log2(std::clamp<Index>(length, 1, kShortenedPause)) +
                         6 * static_cast<double>(cut) / static_cast<double>(max_frames_);
    if (score <= best_score) continue;
    best = cut;
    best_score = score;
  }
  return best ? *best : quietest(held_, 2 * earliest, max_frames_);
}

}  // namespace tolka::audio
