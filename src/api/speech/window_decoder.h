#pragma once

#include "api/loaded_model.h"
#include "api/speech/speech_prompts.h"
#include "tolka/transcriber.h"

namespace tolka::api {

// Has Whisper write the tokens for the windows of one sound, and keeps the language from one to the next.
class WindowDecoder {
 public:
  struct Window {
    std::vector<float> features;
    double seconds = 0;  // Of sound in it.
    bool timestamps = false;
  };

  struct Answer {
    std::vector<int> tokens;  // None if the window holds no speech.
    bool reached_limit = false;
    bool loops = false;
    double mean_log_probability = 0;
    std::vector<float> token_scores;  // With timestamps, each token's log-probability.
  };

  // Throws an OptionError for options that the model cannot follow.
  WindowDecoder(LoadedModel& model, const TranscribeOptions& options);

  Answer decode(Window window);

  int first_timestamp() const { return prompts_.first_timestamp(); }
  // The code of the language that was given or last used; empty until there is one.
  std::string language() const { return prompts_.language(); }

 private:
  // What the model expects right after its start token.
  struct Guess {
    int language = 0;  // The likeliest one's token.
    double language_probability = 0;
    double no_speech_probability = 0;
  };

  Answer decode_raw(const Window& window, const decode::Request& sound);
  Guess guess(decode::Request sound);
  Answer search(const Window& window, decode::Request sound, float temperature = 0);
  decode::Result run(decode::Request request);

  LoadedModel& model_;
  const TranscribeOptions& options_;
  SpeechPrompts prompts_;
  const bool detects_language_;
  model::SearchOptions search_;
};

}  // namespace tolka::api
