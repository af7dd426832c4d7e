// The stages that rewrite a text before it is cut into words.
#pragma once

#include <vector>

#include "text/stages/pattern.h"

namespace tolka::text {

// Takes and gives UTF-8. It may stop early once its result is longer than `limit`.
using Normalizer = std::function<std::string(std::string_view text, size_t limit)>;

// Applies each in turn. Throws if they make the text many times longer, as no real ones do.
std::string normalize(const std::vector<Normalizer>& normalizers, std::string_view text);

enum class UnicodeForm { kNfc, kNfd, kNfkc, kNfkd };
Normalizer unicode_normalizer(UnicodeForm form);
Normalizer lower_case();
Normalizer without_marks();
Normalizer without_nonspacing_marks();
// BERT's: drops control characters, and turns all white space into spaces.
Normalizer without_controls();
Normalizer spaces_around_ideographs();
Normalizer stripped(bool left, bool right);
// Leaves an empty text empty.
Normalizer prepended(std::string prefix);
Normalizer replaced(Pattern pattern, std::string replacement);
// SentencePiece's compiled rules, applied as Hugging Face does: to each grapheme.
Normalizer character_map(std::string_view rules);

}  // namespace tolka::text
