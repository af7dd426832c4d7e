#pragma once

#include <memory>
#include <unordered_map>
#include <utility>

#include "text/tokenizer.h"
#include "text/unicode.h"

namespace tolka::text {

// Replaces some characters of a text before another tokenizer encodes it.
class ReplacingTokenizer final : public Tokenizer {
 public:
  using Replacements = std::unordered_map<char32_t, std::string>;

  ReplacingTokenizer(std::shared_ptr<const Tokenizer> inner, Replacements replacements)
      : inner_(std::move(inner)), replacements_(std::move(replacements)) {}

  Tokens encode(std::string_view text) const override {
    std::string replaced;
    for (size_t at = 0; at < text.size();) {
      const Character c = character_at(text, at);
      const auto found = replacements_.find(c.code);
      replaced += found == replacements_.end() ? text.substr(at, c.size) : found->second;
      at += c.size;
    }
    return inner_->encode(replaced);
  }

  std::string decode(const Tokens& tokens) const override { return inner_->decode(tokens); }
  std::string_view bytes_of(int32_t id) const override { return inner_->bytes_of(id); }
  std::optional<int32_t> find(std::string_view piece) const override { return inner_->find(piece); }
  const std::vector<std::string>& pieces() const override { return inner_->pieces(); }

 private:
  std::shared_ptr<const Tokenizer> inner_;
  Replacements replacements_;
};

}  // namespace tolka::text
