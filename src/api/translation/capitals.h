// Models know few words in capitals, so they get those in normal case.
#pragma once

#include <string>

#include "api/translation/protected_spans.h"
#include "text/tokenizer.h"

namespace tolka::api {

// What the model reads in place of some of a sentence.
struct Edit {
  Span span;
  std::string text;
};

struct Capitals {
  std::vector<Edit> edits;  // In order.
  bool is_whole = false;    // The sentence has no small letter.
};

// Within a sentence that has small letters, only common words are changed, and acronyms stay.
Capitals find_capitals(std::string_view sentence, const std::vector<ProtectedSpan>& spans,
                       const text::Tokenizer& tokenizer);

}  // namespace tolka::api
