#pragma once

#include "formats/stored_model.h"

namespace tolka::formats {

// Optional beside a SentencePiece model. It has the part of tokenizer_config.json that lists added tokens.
constexpr const char* kAddedPiecesFile = "added_pieces.json";

// All the files that a tokenizer of this kind may have.
std::vector<std::string> file_names(TokenizerKind kind);

// Makes the model's tokenizers from its TokenizerFiles. A token that the config has no room for is refused.
// `folder` is for messages.
//
// kMarian also serves M2M-100, whose sentencepiece.bpe.model stands for both .spm files and whose language
// tokens, such as __de__, follow the pieces of vocab.json. With kPieceList, decoding drops the unknown piece
// only if it is among the special ones, and an optional source_replacements.json maps characters of the
// source to what they become before it is cut.
void make_tokenizers(StoredModel& model, const Path& folder = {});

// The same, after the files in `folder` have been read into the TokenizerFiles.
void read_tokenizers(const Path& folder, StoredModel& model);

// The contents of source_pieces.json or target_pieces.json. An empty piece marks an unused id. One that is
// not UTF-8 is written as an array of its bytes.
std::string piece_list_text(const std::vector<std::string>& pieces);

}  // namespace tolka::formats
