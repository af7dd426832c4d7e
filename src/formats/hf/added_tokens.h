// What transformers' add_tokens() has put beside a SentencePiece model.
#pragma once

#include "formats/hf/family.h"

namespace tolka::formats::hf {

// Gives them to a model whose tokenizers are made, if any is not special.
void read_added_tokens(const Path& folder, StoredModel& model);

}  // namespace tolka::formats::hf
