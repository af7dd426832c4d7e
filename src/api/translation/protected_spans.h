// Finds what must come back from a translation unchanged, whatever the model.
#pragma once

#include "api/translation/span.h"

namespace tolka::api {

struct ProtectedSpan {
  enum Kind {
    kCode,       // A placeholder, an object, a URL, a path or the like.
    kSign,       // An emoji, a sign, or a word that the tokenizer cannot carry.
    kSeparator,  // Stands between sentences, as a block's tag or a smiley does.
  };
  Span span;
  Kind kind;
};

// In order, with no overlap. Linear in time.
std::vector<ProtectedSpan> find_protected_spans(std::string_view text);

// A sign or an unknown word, with the letters and numbers that belong to it, as in "5 µg" or "¥500".
Span with_attached(std::string_view text, Span sign);
// Sorts them, and makes one of those that overlap or belong together, as in "%d/%d".
void merge(std::string_view text, std::vector<ProtectedSpan>& spans);

// Whether it stands for a number, as "½", "%d" and "{count}" do.
bool is_like_number(std::string_view protected_text);
// Whether it has a placeholder that is filled by its position, as "%s" and "{}" are.
bool is_positional(std::string_view protected_text);

}  // namespace tolka::api
