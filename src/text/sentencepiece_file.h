#pragma once

#include <memory>

#include "core/files.h"

namespace sentencepiece {
class SentencePieceProcessor;
}

namespace tolka::text {

// Keeps all but its errors from standard error, where it writes notes on some models and on training.
void quieten_sentencepiece();

// Loads a SentencePiece model, after the checks for damage that the library does not make. `path` is for
// messages.
std::shared_ptr<const sentencepiece::SentencePieceProcessor> load_sentencepiece(std::string_view bytes,
                                                                                const Path& path);

}  // namespace tolka::text
