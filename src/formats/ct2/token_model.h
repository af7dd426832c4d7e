// A CTranslate2 folder as that engine's callers see it: they pass tokens, and choose all else with each call.
#pragma once

#include "formats/ct2/text_files.h"

namespace tolka::formats::ct2 {

// BERT's layer over the first token's state.
struct Pooler {
  std::vector<float> weights;  // [width, width]. Empty if there is none.
  std::vector<float> biases;
};

struct WhisperLists {
  std::vector<int> suppressed;
  std::vector<int> suppressed_first;
  std::vector<int> languages;
};

struct TokenModel {
  StoredModel model;  // Its tokenizers only look pieces up, and it bans nothing.
  SpecialTokens special;
  DType weight_type = DType::kFloat32;
  DType float_type = DType::kFloat32;  // Of all else.
  // An encoder's table of positions comes once for each type of token, with that type's vector added.
  int token_types = 1;
  Pooler pooler;
  WhisperLists whisper;
};

TokenModel read_token_model(const Bundle& folder);

}  // namespace tolka::formats::ct2
