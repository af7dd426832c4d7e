// For a model whose unknown tokens stand for the source's, as an Argos package's do.
#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "decode/request.h"
#include "text/tokenizer.h"

namespace tolka::api {

// A source as the model read it.
class CopiedSource {
 public:
  // `tokens` are those of `text`. The model read `size` tokens in all, `leading` of them before those.
  CopiedSource(const text::Tokenizer& tokenizer, std::string_view text, const text::Tokens& tokens,
               size_t leading, size_t size);

  // The text of a result with alignments, in which each `unknown` is the source token that it attended to
  // most.
  std::string decode(const text::Tokenizer& tokenizer, int unknown, const decode::Result& result) const;

 private:
  std::vector<std::string> spellings_;  // By token of the text.
  size_t leading_;
  size_t size_;
};

}  // namespace tolka::api
