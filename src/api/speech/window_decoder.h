#pragma once

#include "api/loaded_model.h"
#include "api/speech/speech_prompts.h"
#include "api/speech/word_placing.h"

namespace tolka::api {

// What the windows of one transcription share.
struct SpeechTask {
  // Throws an OptionError for options that the model cannot follow.
  SpeechTask(LoadedModel& model, const TranscribeOptions& options);

  Index window_frames() const { return Index{2} * model.stored.config.sound_positions; }

  LoadedModel& model;
  SpeechPrompts prompts;
  model::SearchOptions search;
  std::vector<model::Head> timing_heads;
  bool timestamps;
  bool word_timestamps;
  std::function<bool()> is_cancelled;
  // The encoder's output for a window of silence, once one of the windows has needed it.
  struct Silence {
    std::mutex mutex;
    std::shared_ptr<const std::vector<float>> encoded;
  };
  std::shared_ptr<Silence> silence = std::make_shared<Silence>();
};

// The model's passes over one window. The encoder is most of the work, so it runs once for all of them.
class WindowDecoder {
 public:
  using Language = SpeechPrompts::Language;

  struct Answer {
    std::vector<int> tokens;  // None if the window holds no speech.
    Language language;
    float temperature = 0;
    bool reached_limit = false;
    bool loops = false;
    double mean_log_probability = 0;
    std::vector<float> token_scores;  // With timestamps, each token's log-probability.
  };

  // `frames` of the features have sound.
  WindowDecoder(const SpeechTask& task, std::vector<float> features, Index frames, bool timestamps);

  // The one that was given, or else the likeliest.
  Language language() const { return guess_.language; }
  // Each by its part of the encoder's output alone. None where the model is not sure.
  std::vector<Language> languages_in(const std::vector<FrameRange>& parts);
  // One search, with no checks. By default its temperature is the task's.
  Answer search(Language language, std::optional<float> temperature = {});
  // The best of as many searches as the checks call for. `earlier` is the language of the sound before, and
  // `on_language` gets that for the sound after, once, as soon as it is known.
  Answer decode(Language earlier, const std::function<void(Language)>& on_language);
  // `text` has no timestamps.
  std::vector<TimedToken> align(const std::vector<int>& text, Language language);
  // Of some of the answer's tokens, without times and words.
  Segment segment_of(const Answer& answer, std::vector<int> tokens) const;

 private:
  // What the model expects right after its start token.
  struct Guess {
    Language language;
    double certainty = 0;  // The probability of speech in the likeliest language, even if another was given.
    double no_speech_probability = 0;
  };

  Guess guess(const std::vector<float>& probabilities) const;
  bool is_invented(const Answer& answer);
  double annotation_probability(Language language);
  std::shared_ptr<const std::vector<float>> encoded_silence();
  std::vector<std::vector<float>> next_probabilities(
      const std::vector<int>& prompt, const std::vector<std::shared_ptr<const Tensor>>& sounds);
  // On this window's sound, unless the request has its own.
  decode::Result run(decode::Request request);

  const SpeechTask& task_;
  decode::Scheduler& scheduler_;
  Index frames_;
  bool timestamps_;
  std::shared_ptr<const Tensor> encoded_;
  Guess guess_;
};

}  // namespace tolka::api
