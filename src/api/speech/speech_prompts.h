#pragma once

#include "formats/stored_model.h"

namespace tolka::api {

// Whisper's tokens, which tell it the language and the task.
class SpeechPrompts {
 public:
  // Throws an OptionError for languages that the model lacks. Empty ones are as in the model's files.
  SpeechPrompts(const formats::StoredModel& model, const std::string& from, const std::string& to);

  bool needs_language() const { return is_multilingual_ && !language_; }
  // The tokens of all the languages, rising.
  std::vector<int> languages() const;
  std::optional<int> language_token() const { return language_; }
  void set_language(std::optional<int> token) { language_ = token; }
  // A code such as "de"; empty while it is needed.
  std::string language() const;

  std::vector<int> prompt(bool timestamps) const;
  int no_speech() const { return no_timestamps_ - 1; }
  // All later tokens are timestamps too.
  int first_timestamp() const { return no_timestamps_ + 1; }

 private:
  int token(const std::string& name) const;
  std::optional<int> find_language_token(const std::string& code) const;

  const formats::StoredModel& model_;
  bool is_multilingual_;
  int no_timestamps_;
  std::optional<int> language_;
  bool translates_ = false;
};

}  // namespace tolka::api
