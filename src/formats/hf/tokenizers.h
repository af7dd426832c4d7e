// The tokenizers of families whose folders may hold one of several kinds.
#pragma once

#include "formats/hf/family.h"

namespace tolka::formats::hf {

// Takes tokenizer.json, or else the older files: BERT's vocab.txt, GPT-2's vocab.json and merges.txt, or
// fairseq's sentencepiece.bpe.model. In the last one's vocabulary, the tokens in `languages`, which spaces
// separate, follow the pieces.
void read_any_tokenizer(const Path& folder, const std::string& languages, StoredModel& model);
WantedFiles any_tokenizer_files();
// From spiece.model, whose ids Pegasus shifts.
void read_pegasus_pieces(const Path& folder, StoredModel& model);

// Sets what the tokenizer puts around a text: StoredModel::source_prefix and ::source_has_end, and the end
// token of a model that only encodes.
void read_frame(const Path& folder, StoredModel& model);

// The files from which transformers makes the model's tokenizer, by name.
std::map<std::string, std::string> tokenizer_files_of(const StoredModel& model);

}  // namespace tolka::formats::hf
