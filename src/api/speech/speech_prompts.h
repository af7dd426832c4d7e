#pragma once

#include "formats/stored_model.h"
#include "tolka/transcriber.h"

namespace tolka::api {

// Whisper's tokens, which tell it the language and the task.
class SpeechPrompts {
 public:
  // A language's token. None for a model that knows only English, or while the language is unknown.
  using Language = std::optional<int>;

  // Throws an OptionError for options that the model cannot follow. Empty languages are as in its files.
  SpeechPrompts(const formats::StoredModel& model, const TranscribeOptions& options);

  bool is_multilingual() const { return is_multilingual_; }
  Language given_language() const { return given_language_; }
  bool translates() const { return translates_; }
  // The tokens of all the languages, rising.
  std::vector<int> languages() const;
  // Such as "de"; empty if it is unknown.
  std::string code_of(Language language) const;

  // From the start token on.
  std::vector<int> task(Language language, bool timestamps) const;
  // The user's prompt, which goes before that.
  const std::vector<int>& context() const { return context_; }
  int no_speech() const { return no_timestamps_ - 1; }
  // All later tokens are timestamps too.
  int first_timestamp() const { return no_timestamps_ + 1; }

 private:
  int token(const std::string& name) const;
  std::optional<int> find_language_token(const std::string& code) const;

  const formats::StoredModel& model_;
  bool is_multilingual_;
  int no_timestamps_;
  Language given_language_;
  std::vector<int> context_;
  bool translates_ = false;
};

}  // namespace tolka::api
