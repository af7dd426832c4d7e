// The stages that turn a piece back into text, which Hugging Face calls decoders.
#pragma once

#include <functional>
#include <string>

namespace tolka::text {

// `is_first` is set for the piece that starts a text.
using Speller = std::function<void(std::string& piece, bool is_first)>;

Speller spell_byte_level();
Speller spell_fallback_bytes();
// `from` is not empty.
Speller spell_replaced(std::string from, std::string to);
// `drops_first` takes the marks out of the first piece.
Speller spell_space_marks(std::string mark, bool drops_first);
// Puts a space before each piece but those that start with `prefix`.
Speller spell_wordpieces(std::string prefix, bool cleans_up);
Speller spell_with_spaces();

}  // namespace tolka::text
