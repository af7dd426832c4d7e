#pragma once

#include <string>
#include <vector>

#include "tolka/transcriber.h"

namespace tolka {

/// A subtitle. It lasts up to 7 seconds, and has one or two lines of up to 42 characters.
struct Cue {
  /// Seconds from the start of the sound, in whole milliseconds.
  double start = 0;
  double end = 0;
  /// Plain UTF-8, with no escapes.
  std::vector<std::string> lines;
};

/// Cuts segments into cues at their phrases. No two cues overlap. They are timed by the segments' words, so
/// transcribe with `word_timestamps`; a segment without words has its time shared out by characters.
class TOLKA_API CueCutter {
 public:
  /// The cues of the next segment.
  std::vector<Cue> add(const Segment& segment);

 private:
  std::int64_t last_end_ = 0;  // In milliseconds.
};

enum class TranscriptFormat {
  kText,       ///< A line for each segment.
  kTimedText,  ///< The same, after its times.
  kWords,      ///< A line for each word, after its times.
  kSrt,
  kVtt,
  kJson,  ///< One line, with the keys of openai-whisper.
};

/// Writes a transcript as its segments are found.
class TOLKA_API TranscriptWriter {
 public:
  explicit TranscriptWriter(TranscriptFormat format) : format_(format) {}

  /// The part of the file for the next segment. For JSON it is empty.
  std::string add(const Segment& segment);
  /// The rest of the file, once each of the transcript's segments has been added.
  std::string finish(const Transcript& transcript) const;

 private:
  TranscriptFormat format_;
  CueCutter cutter_;
  std::int64_t cue_count_ = 0;
};

/// The whole file.
TOLKA_API std::string format_transcript(const Transcript& transcript, TranscriptFormat format);

}  // namespace tolka
