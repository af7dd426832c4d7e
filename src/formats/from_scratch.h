// The text side of a model that is yet to be trained: its tokenizers, token rules, search defaults and the
// sizes of its vocabularies. The rest of the model's config is set first.
#pragma once

#include "formats/stored_model.h"

namespace tolka::formats {

// As MarianMT has it. `pieces` is one SentencePiece model for both languages, with </s> at 0 and <unk> at 1.
// The vocabulary gains a last <pad>, which starts each target and is never chosen.
void use_joint_pieces(const std::string& pieces, StoredModel& model);

// As GPT-2 has it, from the tokenizer's files in `folder`. <|endoftext|> starts and ends a text.
void use_byte_pairs(const Path& folder, StoredModel& model);

}  // namespace tolka::formats
