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

/// A stretch of speech.
struct Segment {
  /// Seconds from the start of the sound.
  double start = 0;
  double end = 0;
  /// One line of UTF-8, never blank.
  std::string text;
  /// The number of its tokens, without timestamps.
  std::int64_t token_count = 0;
};

/// Seconds from the start of the sound.
struct TimeRange {
  double start = 0;
  double end = 0;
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
  /// Gives the whole sound to the model, pauses included, and takes its first answer.
  bool raw = false;
  /// Gets each segment as it is found, on the calling thread. Returning false ends the transcript there.
  std::function<bool(const Segment&)> on_segment;
  /// Gets the seconds done so far, and those of the whole sound, or 0 if they are unknown.
  std::function<void(double done, double total)> on_progress;
  /// Asked often, on the model's thread, so it should be quick and must not throw. Once it returns true, the
  /// request soon fails with an Error.
  std::function<bool()> is_cancelled;
};

struct Transcript {
  std::vector<Segment> segments;
  /// The model's code for the first spoken language. It may be empty if there was no speech.
  std::string language;
  /// In some part the search stopped at the maximum length, so the text may be incomplete or repeat itself.
  bool reached_limit = false;
  /// Where there seemed to be speech, but the model wrote nothing. It may be music or clatter.
  std::vector<TimeRange> missed;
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

  /// The device and the precision in use, in words for people.
  std::string description() const;
  /// The most sounds that are decoded at once.
  int batch_size() const;

 private:
  struct State;
  std::unique_ptr<State> state_;
};

}  // namespace tolka
