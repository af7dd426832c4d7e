#pragma once

#include <functional>
#include <string>

#include "text/stages/trie.h"

namespace tolka::text {

// A token that is found in text as it is spelled, before the rest is cut into words.
struct AddedToken {
  std::string content;
  int32_t id = 0;
  bool is_special = false;
  bool is_normalized = false;  // It is looked for after normalization, and not before.
  bool is_whole_word = false;  // It does not count inside a word.
  bool takes_left_space = false;
  bool takes_right_space = false;
};

class AddedTokens {
 public:
  void add(AddedToken token);
  bool has_special() const { return has_special_; }

  // Hands over the text in order, as tokens and the stretches between them. The longest token wins.
  // `quoted` is as in Tokenizer::encode_with_special().
  void split(std::string_view text, bool with_special, const std::function<void(std::string_view)>& on_text,
             const std::function<void(int32_t)>& on_token, std::string_view quoted = {}) const;

 private:
  std::vector<AddedToken> tokens_;
  Trie places_;  // In tokens_.
  bool are_all_special_ = true;
  bool has_special_ = false;
};

}  // namespace tolka::text
