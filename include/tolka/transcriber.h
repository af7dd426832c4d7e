#pragma once

#include <cstdint>
#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "tolka/error.h"
#include "tolka/load_options.h"

namespace tolka {

/// A word, with the punctuation that touches it. In a language without spaces, it is a character or a few.
struct TimedWord {
  /// Seconds from the start of the sound.
  double start = 0;
  double end = 0;
  /// It starts with a space if one comes before it, so a segment's words, joined and trimmed, are its text.
  std::string text;
  /// The mean of its tokens' probabilities.
  double probability = 0;
};

/// A stretch of speech.
struct Segment {
  /// Seconds from the start of the sound.
  double start = 0;
  double end = 0;
  /// One line of UTF-8, never blank.
  std::string text;
  /// The number of its tokens, without timestamps.
  std::int64_t token_count = 0;
  /// Only with `word_timestamps`.
  std::vector<TimedWord> words = {};
  /// The model's code for the language of the text.
  std::string language = {};
  std::vector<int> tokens = {};
  /// These three are of the window of up to 30 seconds that the segment is from.
  double mean_log_probability = 0;
  double no_speech_probability = 0;
  double temperature = 0;
};

/// Seconds from the start of the sound.
struct TimeRange {
  double start = 0;
  double end = 0;
};

struct Transcript {
  std::vector<Segment> segments;
  /// The model's code for the first spoken language. It may be empty if there was no speech.
  std::string language;
  /// In some part the search stopped at the maximum length, so the text may be incomplete or repeat itself.
  bool reached_limit = false;
  /// Where there seemed to be speech, but the model wrote nothing. It may be music or clatter.
  std::vector<TimeRange> missed;
  /// The length of the sound that was read.
  double seconds = 0;
  /// Only from transcribe_files(): why the file could not be read to its end. The segments before that hold.
  std::string error;
};

/// What is not set comes from the model's files. Set members by name: later releases add more.
struct TranscribeOptions {
  /// The spoken language, such as "de". By default it is detected, and may change along the sound.
  std::string from;
  /// "en" translates the speech into English.
  std::string to;
  /// From 1 (greedy search) to 32.
  std::optional<int> beam;
  /// Has the model cut the speech into timed segments. A sound of over 30 seconds is cut in any case; a
  /// shorter one is otherwise one segment.
  bool timestamps = false;
  /// Gives each segment its words, with their times. It implies `timestamps`.
  bool word_timestamps = false;
  /// Names and terms that may be spoken, as they are to be spelled. The model reads its last 223 tokens
  /// before each window.
  std::string prompt;
  /// Above 0, the text is sampled, with a beam of 1. The seed is fixed.
  float temperature = 0;
  /// Gives the whole sound to the model, pauses included, and takes its first answer.
  bool raw = false;
  /// Gets each segment as it is found, on the calling thread. Returning false ends the transcript there.
  std::function<bool(const Segment&)> on_segment;
  /// For transcribe_files(): gets each file's index and transcript, in order, after its last segment.
  std::function<void(std::size_t file, const Transcript&)> on_transcript;
  /// Gets the seconds done so far, and those of the whole sound, or 0 if they are unknown.
  std::function<void(double done, double total)> on_progress;
  /// Asked often, on one thread at a time, so it should be quick and must not throw. Once it returns true,
  /// the request soon fails with an Error.
  std::function<bool()> is_cancelled;
};

/// A loaded speech model. Any number of threads may use it at once, and their requests share batches.
/// Failures are thrown as Error.
class TOLKA_API Transcriber {
 public:
  /// `model` is a folder, or a name on the Hugging Face hub (owner/name), which is then downloaded.
  explicit Transcriber(const std::string& model, const LoadOptions& options = {});
  /// A Transcriber that was moved from may only be assigned to or destroyed.
  Transcriber(Transcriber&& other) noexcept;
  Transcriber& operator=(Transcriber&& other) noexcept;
  ~Transcriber();

  /// One channel, with full scale at 1, and from 1,000 to 1,536,000 samples a second.
  Transcript transcribe(const std::vector<float>& samples, int sample_rate,
                        const TranscribeOptions& options = {}) const;
  /// A sound or video file of any length, which is read as the work goes on. "-" is standard input. Some
  /// formats need the ffmpeg program.
  Transcript transcribe_file(const std::string& path, const TranscribeOptions& options = {}) const;
  /// Several files, whose windows share batches. One that cannot be read gets an `error`, and the rest go on.
  std::vector<Transcript> transcribe_files(const std::vector<std::string>& paths,
                                           const TranscribeOptions& options = {}) const;

  /// The device and the precision in use, in words for people.
  std::string description() const;
  /// The most windows that are decoded at once.
  int batch_size() const;

 private:
  struct State;
  std::unique_ptr<State> state_;
};

}  // namespace tolka
