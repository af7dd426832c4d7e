#pragma once

#include <functional>
#include <string_view>
#include <vector>

#include "core/dtype.h"

namespace tolka::text {

// Both functions return views into their input: in order, trimmed, never empty, and with nothing but white
// space left out.

// Splits by punctuation in any language that marks the end of a sentence, and at some spaces in Thai and Lao.
// A doubtful full stop ("in the U.S. Army") is not split at, as a model copes better with two sentences than
// with half of one. Linear in time.
std::vector<std::string_view> split_sentences(std::string_view text);

using TokenCounter = std::function<Index(std::string_view)>;

// The most that split_to_fit() counts at once, and so the size of its longest piece.
constexpr size_t kMaxPieceBytes = 8 << 10;

// Splits into pieces of about even size and at most `max_tokens` each: after clause punctuation if there is
// some near, else at a space, else between graphemes, else between code points. Only a piece of one code
// point can be over the limit.
std::vector<std::string_view> split_to_fit(std::string_view sentence, Index max_tokens,
                                           const TokenCounter& count_tokens);

}  // namespace tolka::text
