#include "api/search_options.h"

#include <algorithm>

#include "api/translation/characters.h"
#include "core/error.h"
#include "text/unicode.h"

namespace tolka::api {

void add_spellings(const text::Tokenizer& tokenizer, const std::string& text,
                   std::vector<std::vector<int>>& sequences) {
  require<OptionError>(text::is_valid_utf8(text), "the text to suppress is not UTF-8");
  const text::Tokens bare = tokenizer.encode(text);
  const text::Tokens spaced = tokenizer.encode(" " + text);
  require<OptionError>(!bare.empty() && !spaced.empty() && !tokenizer.decode(bare).empty(),
                       "'{}' cannot be suppressed, as the model has no token for it", printable(text));
  sequences.push_back(bare);
  if (spaced != bare) sequences.push_back(spaced);
}

text::Tokens phrase_tokens(const text::Tokenizer& tokenizer, const std::string& term) {
  text::Tokens tokens = tokenizer.encode(" " + term);
  // A space that is a token of its own keeps the term from the word before it, but Chinese and its like have
  // none.
  const char32_t first = code_at(term, 0);
  if (tokens.size() > 1 && tokenizer.bytes_of(tokens.front()) == " " && text::is_letter(first) &&
      !is_in_spaced_word(first))
    tokens.erase(tokens.begin());
  return tokens;
}

std::string piece_of(const text::Tokenizer& tokenizer, int token) {
  const std::vector<std::string>& pieces = tokenizer.pieces();
  return static_cast<size_t>(token) < pieces.size() ? text::repair_utf8(pieces[token]) : "";
}

std::vector<Token> described(const formats::StoredModel& model, const text::Tokens& tokens,
                             const std::vector<float>& scores) {
  std::vector<Token> all(scores.size());
  for (size_t i = 0; i < all.size(); ++i) {
    all[i].piece = piece_of(*model.target_tokenizer, i < tokens.size() ? tokens[i] : model.rules.end);
    all[i].log_probability = scores[i];
  }
  return all;
}

}  // namespace tolka::api
