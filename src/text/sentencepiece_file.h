#pragma once

#include <memory>

#include "core/files.h"

namespace sentencepiece {
class SentencePieceProcessor;
}

namespace tolka::text {

// Loads a SentencePiece model, after the checks for damage that the library does not make.
std::shared_ptr<const sentencepiece::SentencePieceProcessor> load_sentencepiece(const Path& path);

}  // namespace tolka::text
