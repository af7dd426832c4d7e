#include "audio/speech_stretches.h"

#include <algorithm>

namespace tolka::audio {
namespace {

// In frames. Each stretch costs a pass of the encoder, and Whisper copes with shorter pauses itself.
constexpr Index kLongPause = 400;
// Kept on each side, for the faint starts and ends of words.
constexpr Index kMargin = 40;

}  // namespace

std::optional<Index> SpeechStretches::next() {
  for (;; fetch()) {
    for (const FrameRange& run : activity_.runs()) {
      if (run.end <= speech_end_) continue;
      move_to(run.start - kMargin, nullptr);
      speech_end_ = run.end;
      return position_ / LogMelWindows::kHop;
    }
    if (has_ended_) return std::nullopt;
    move_to(activity_.settled() - kMargin, nullptr);
  }
}

bool SpeechStretches::read(std::vector<float>& samples) {
  for (const FrameRange& run : activity_.runs()) {
    if (run.start < speech_end_ + kLongPause) speech_end_ = std::max(speech_end_, run.end);
  }
  move_to(speech_end_ + kMargin, &samples);
  if (has_ended_ || activity_.settled() >= speech_end_ + kLongPause) return false;
  fetch();
  return true;
}

SpeechStretches::Activity SpeechStretches::activity_in(FrameRange range) const {
  Activity result;
  for (const FrameRange& run : activity_.runs()) {
    const FrameRange part{std::max(run.start, range.start), std::min(run.end, range.end)};
    if (part.start >= part.end) continue;
    result.extent = {result.frames == 0 ? part.start : result.extent.start, part.end};
    result.frames += part.end - part.start;
  }
  return result;
}

void SpeechStretches::fetch() {
  const size_t before = pending_.size();
  has_ended_ = !source_(pending_);
  activity_.add(pending_.data() + before, pending_.size() - before);
  if (has_ended_) activity_.finish();
}

void SpeechStretches::move_to(Index frame, std::vector<float>* output) {
  const Index count =
      std::clamp<Index>(frame * LogMelWindows::kHop - position_, 0, static_cast<Index>(pending_.size()));
  if (output != nullptr) output->insert(output->end(), pending_.begin(), pending_.begin() + count);
  pending_.erase(pending_.begin(), pending_.begin() + count);
  position_ += count;
}

}  // namespace tolka::audio
