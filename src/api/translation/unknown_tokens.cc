#include "api/translation/unknown_tokens.h"

#include <algorithm>

#include "text/sentencepiece_tokenizer.h"
#include "text/unicode.h"

namespace tolka::api {

CopiedSource::CopiedSource(const text::Tokenizer& tokenizer, std::string_view text,
                           const text::Tokens& tokens, size_t leading, size_t size)
    : leading_(leading), size_(size) {
  const auto is_unknown = [&](int32_t token) { return tokenizer.is_special(token); };
  const auto* sentencepiece = dynamic_cast<const text::SentencePieceTokenizer*>(&tokenizer);
  std::vector<std::string> lost;
  if (sentencepiece != nullptr && std::any_of(tokens.begin(), tokens.end(), is_unknown))
    lost = sentencepiece->unknown_parts(text);
  auto next = lost.begin();
  for (const int32_t token : tokens)
    spellings_.emplace_back(is_unknown(token) && next != lost.end() ? *next++ : tokenizer.bytes_of(token));
}

std::string CopiedSource::decode(const text::Tokenizer& tokenizer, int unknown,
                                 const decode::Result& result) const {
  const text::Tokens& tokens = result.tokens;
  if (std::count(tokens.begin(), tokens.end(), unknown) == 0) return tokenizer.decode(tokens);
  std::string text;
  for (size_t i = 0; i < tokens.size(); ++i) {
    if (tokens[i] != unknown) {
      text += tokenizer.bytes_of(tokens[i]);
    } else if ((i + 1) * size_ <= result.alignments.size()) {
      const float* row = result.alignments.data() + i * size_ + leading_;
      text += spellings_[std::max_element(row, row + spellings_.size()) - row];
    }
  }
  return text::repair_utf8(text::trim(text), text::CutShort::kMarkEachByte);
}

}  // namespace tolka::api
