#pragma once

#include <map>
#include <mutex>

#include "formats/stored_model.h"

namespace tolka::api {

// How one model is told what to translate into.
struct Direction {
  text::Tokens prefix;  // Goes in front of each source.
  model::SearchOptions search;
  bool needs_tag = false;  // No language was chosen for a model of several, so each text must bring its tag.
  text::Tokens suffix = {};  // Follows each source and its end token.
  text::Tokens prompt = {};  // If not empty, the decoder's first inputs, in place of the start token.
  // Used this way, the model is a translator that learnt from sentences, and no summariser or follower of
  // instructions.
  bool translates = false;
  std::string target = {};  // The target language's BCP 47 tag, if it is known.
  std::string source = {};  // Likewise, for a language model.
};

// Safe to share between threads.
class Directions {
 public:
  explicit Directions(const formats::StoredModel& model);

  // Either code may be empty. Throws an OptionError, with the choices, if the model has no such direction.
  Direction find(const std::string& from, const std::string& to) const;

  // If `text` starts with one of the model's tags, such as ">>deu<<" or "<2de>", takes it off and puts it in
  // `direction`. Throws an OptionError if there is none and one is needed.
  void take_own_tag(std::string_view& text, Direction& direction) const;

  // The languages that the model has tags or tokens for.
  std::vector<std::string> tagged_languages() const;
  // MADLAD-400 is told only the target, and reads any language.
  bool takes_any_source() const { return has_madlad_tags_; }

 private:
  Direction resolve(const std::string& from, const std::string& to) const;
  Direction by_prompt(const std::string& from, const std::string& to) const;
  Direction by_prefix(const std::string& from, const std::string& to) const;
  Direction by_tokens(const std::string& from, const std::string& to) const;
  Direction by_tag(const std::string& to) const;
  // The key in `tags_` that a user's spelling stands for.
  std::string code_of(const std::string& language) const;

  const formats::StoredModel& model_;
  // By their codes: tags such as ">>deu<<" or "<2de>", or the model's language tokens.
  std::map<std::string, int32_t, std::less<>> tags_;
  bool has_madlad_tags_ = false;

  // find() is called for each line.
  mutable std::mutex mutex_;
  mutable std::map<std::pair<std::string, std::string>, Direction> found_;
};

}  // namespace tolka::api
