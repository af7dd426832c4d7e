// The stages that turn a piece back into text, which Hugging Face calls decoders.
#pragma once

#include <functional>
#include <string>

namespace tolka::text {

// `is_first` is set for the piece that starts a text.
using TokenDecoder = std::function<void(std::string& piece, bool is_first)>;

TokenDecoder byte_level_decoder();
TokenDecoder byte_fallback_decoder();
// `from` is not empty.
TokenDecoder replace_decoder(std::string from, std::string to);
// `drops_first` takes the marks out of the first piece.
TokenDecoder metaspace_decoder(std::string mark, bool drops_first);
// Puts a space before each piece but those that start with `prefix`.
TokenDecoder wordpiece_decoder(std::string prefix, bool cleans_up);
TokenDecoder space_decoder();

}  // namespace tolka::text
