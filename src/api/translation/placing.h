#pragma once

#include "api/translation/marked_text.h"
#include "api/translation/words.h"

namespace tolka::api {

// The passage with each of its sentences replaced by some words, whose origins and copies are in the
// passage's text. Each object of a sentence must be among its copies once. Keeps the promises of
// documents/passage.h.
Inlines place_marks(const MarkedText& passage, const std::vector<Span>& sentences,
                    std::vector<std::vector<Word>> translations);

}  // namespace tolka::api
