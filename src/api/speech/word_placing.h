// Holds the words' times, which come from attention, against the voice activity in their window.
#pragma once

#include "api/speech/words.h"
#include "audio/speech_windows.h"

namespace tolka::api {

struct FrameRange {
  Index start = 0;
  Index end = 0;
};

class WindowActivity {
 public:
  explicit WindowActivity(const audio::SpeechWindow& window);

  Index active_frames(FrameRange range) const { return counts_[range.end] - counts_[range.start]; }
  // From its first active frame to its last. Empty if it has none.
  FrameRange trimmed(FrameRange range) const;
  // Whether a long pause lies between the two frames.
  bool are_apart(Index first, Index second) const;
  // The whole window, cut at those pauses where the speaker may change.
  std::vector<FrameRange> turns() const;

  // The alignment gives every frame to some token, so a word may take in a pause, or speech that the model
  // skipped. This cuts it down to its own sound.
  void fit(SpokenWord& word, bool starts_phrase) const;
  // The speech that none of the words has, in order. With `is_cut_short`, the model has said that some
  // follows.
  std::vector<FrameRange> without_words(const std::vector<SpokenWord>& words, bool is_cut_short) const;

 private:
  void add_if_speech(FrameRange gap, bool is_expected, std::vector<FrameRange>& found) const;

  const audio::SpeechWindow& window_;
  std::vector<Index> counts_;  // Of the active frames before each.
  std::vector<FrameRange>
      phrases_;  // Runs of active frames, with no more than a consonant's silence in them.
};

}  // namespace tolka::api
