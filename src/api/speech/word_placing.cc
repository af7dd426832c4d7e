#include "api/speech/word_placing.h"

#include <algorithm>

namespace tolka::api {
namespace {

// In frames.
constexpr Index kLongestStop = 20;
constexpr Index kFaintSpeech = 20;  // How far from any activity a word may lie.
constexpr Index kWordFrames = 60;   // A word lasts at most this, and the next for each of its tokens.
constexpr Index kTokenFrames = 50;
// The active frames without words that count as speech. Beside words it takes more, since their times are
// rough.
constexpr Index kSpeechAlone = 30;
constexpr Index kSpeechBesideWords = 120;
constexpr Index kPauseBetweenTurns = 50;
constexpr Index kShortestTurn = 200;
constexpr Index kReach = 50;  // How far a word's sound may go on beyond its time.

FrameRange overlap(FrameRange a, FrameRange b) {
  const Index start = std::max(a.start, b.start);
  return {start, std::max(start, std::min(a.end, b.end))};
}

}  // namespace

WindowActivity::WindowActivity(const audio::SpeechWindow& window) : window_(window), counts_{0} {
  for (Index i = 0; i < static_cast<Index>(window.size()); ++i) {
    counts_.push_back(counts_.back() + (window[i].is_active ? 1 : 0));
    if (!window[i].is_active) continue;
    if (phrases_.empty() || i - phrases_.back().end > kLongestStop) phrases_.push_back({i, i});
    phrases_.back().end = i + 1;
  }
}

FrameRange WindowActivity::trimmed(FrameRange range) const {
  while (range.start < range.end && !window_[range.start].is_active) ++range.start;
  while (range.start < range.end && !window_[range.end - 1].is_active) --range.end;
  return range;
}

bool WindowActivity::are_apart(Index first, Index second) const {
  for (size_t i = 1; i < phrases_.size(); ++i) {
    const Index before = phrases_[i - 1].end - 1;
    const Index after = phrases_[i].start;
    if (first <= before && after <= second &&
        window_[after].position - window_[before].position > audio::SpeechWindows::kLongPause)
      return true;
  }
  return false;
}

std::vector<FrameRange> WindowActivity::turns() const {
  const auto size = static_cast<Index>(window_.size());
  std::vector<FrameRange> turns{{0, size}};
  for (size_t i = 1; i < phrases_.size(); ++i) {
    const Index before = phrases_[i - 1].end;
    const Index after = phrases_[i].start;
    const Index cut = (before + after) / 2;
    const Index pause = window_[after].position - window_[before].position;
    const Index least = pause > audio::SpeechWindows::kLongPause ? kSpeechAlone : kShortestTurn;
    if (pause < kPauseBetweenTurns || active_frames({turns.back().start, cut}) < least ||
        active_frames({cut, size}) < least)
      continue;
    turns.back().end = cut;
    turns.push_back({cut, size});
  }
  return turns;
}

void WindowActivity::fit(SpokenWord& word, bool starts_phrase) const {
  const auto last = static_cast<Index>(window_.size()) - 1;
  FrameRange range{std::min(word.start, last), std::min(word.end, last + 1)};
  const auto closeness = [&](FrameRange phrase) {
    return std::min(phrase.end, range.end) - std::max(phrase.start, range.start);
  };
  const Index longest = kWordFrames + kTokenFrames * static_cast<Index>(word.tokens.size());
  if (const FrameRange heard = trimmed(range); heard.end - heard.start > longest)
    range = starts_phrase ? FrameRange{heard.end - longest, heard.end}
                          : FrameRange{heard.start, heard.start + longest};
  const FrameRange phrase =
      *std::max_element(phrases_.begin(), phrases_.end(),
                        [&](FrameRange a, FrameRange b) { return closeness(a) < closeness(b); });
  const Index slack = closeness(phrase) > 0 ? 0 : kFaintSpeech;
  const FrameRange room = overlap({phrase.start - slack, phrase.end + slack}, {0, last + 1});
  word.start = std::clamp(range.start, room.start, room.end - 1);
  word.end = std::clamp(range.end, word.start + 1, room.end);
}

std::vector<FrameRange> WindowActivity::without_words(const std::vector<SpokenWord>& words,
                                                      bool is_cut_short) const {
  std::vector<FrameRange> found;
  Index start = 0;
  for (const SpokenWord& word : words) {
    if (word.start > start) add_if_speech({start, word.start}, false, found);
    start = std::max(start, word.end);
  }
  add_if_speech({start, static_cast<Index>(window_.size())}, is_cut_short, found);
  return found;
}

void WindowActivity::add_if_speech(FrameRange gap, bool is_expected, std::vector<FrameRange>& found) const {
  const auto size = static_cast<Index>(window_.size());
  FrameRange own = gap;
  for (const FrameRange phrase : phrases_) {
    if (phrase.start < gap.start && gap.start < phrase.end &&
        phrase.end <= gap.start + (is_expected ? kLongestStop : kReach))
      own.start = phrase.end;
    if (phrase.start < gap.end && gap.end < phrase.end && phrase.start >= gap.end - kReach)
      own.end = phrase.start;
  }
  own = overlap(own, gap);
  const FrameRange heard = trimmed(own);
  const bool is_alone = (gap.start == 0 || are_apart(gap.start - 1, heard.end - 1)) &&
                        (gap.end == size || are_apart(heard.start, gap.end));
  if (active_frames(own) >= (is_alone || is_expected ? kSpeechAlone : kSpeechBesideWords))
    found.push_back(own);
}

}  // namespace tolka::api
