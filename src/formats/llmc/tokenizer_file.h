// llm.c's gpt2_tokenizer.bin, which has each token's bytes and no merges.
#pragma once

#include "formats/stored_model.h"

namespace tolka::formats::llmc {

struct TokenList {
  std::vector<std::string> tokens;
  int end = 0;  // The end-of-text token.
};

// Errors do not name the file.
TokenList parse_token_list(std::string_view bytes);
std::string token_list_bytes(const TokenList& list);

// vocab.json and merges.txt. Byte-pair training numbers tokens as it makes them, so a token's merge is the
// two parts that the merges of the tokens before it leave of its bytes.
TokenizerFiles byte_pair_files(const TokenList& list);

}  // namespace tolka::formats::llmc
