#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace tolka::text {

using Tokens = std::vector<int32_t>;

// The tokens that a model expects around a single text, such as [CLS] and [SEP].
struct Frame {
  Tokens before;
  Tokens after;
};

// Turns text into a model's ids and back. Safe to share between threads.
class Tokenizer {
 public:
  virtual ~Tokenizer() = default;

  // Adds no start or end token. Text that spells a special token, such as "</s>", stays text.
  virtual Tokens encode(std::string_view text) const = 0;
  // For text that the program wrote, such as a chat prompt: what spells one of tokenizer.json's special
  // tokens becomes that token. `quoted` is empty or as long as the text, and no special token takes in a byte
  // for which it is not 0.
  Tokens encode_with_special(std::string_view text, std::string_view quoted = {}) const {
    return encode_marked(text, quoted);
  }
  // As tokenizer.json gives it. Other files do not.
  virtual Frame frame() const { return {}; }

  // Drops special tokens and ids outside the vocabulary. The result is valid UTF-8.
  virtual std::string decode(const Tokens& tokens) const = 0;
  // What a token adds to the middle of a text: nothing if `decode` drops it. The bytes may begin or end
  // inside a character, and keep the space before a word, so they also serve to continue a prompt. They last
  // as long as the tokenizer.
  virtual std::string_view bytes_of(int32_t id) const = 0;
  // True for an unused id too.
  bool is_special(int32_t id) const { return bytes_of(id).empty(); }

  virtual std::optional<int32_t> find(std::string_view piece) const = 0;
  // By model id, spelled as in the vocabulary's file. An id that the vocabulary skips has an empty piece.
  virtual const std::vector<std::string>& pieces() const = 0;

 protected:
  virtual Tokens encode_marked(std::string_view text, std::string_view /*quoted*/) const {
    return encode(text);
  }

  Tokenizer() = default;
  Tokenizer(const Tokenizer&) = default;
  Tokenizer(Tokenizer&&) = default;
  Tokenizer& operator=(const Tokenizer&) = default;
  Tokenizer& operator=(Tokenizer&&) = default;
};

}  // namespace tolka::text
