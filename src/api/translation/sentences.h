#pragma once

#include "api/translation/protected_spans.h"
#include "tolka/glossary.h"

namespace tolka::api {

// What is to be translated of a passage's text, in order. None crosses a line's end, a tab, a gap between
// columns or a separator, and none starts or ends within a protected span. Bullets are left out, and so is
// what has no letter outside the protected spans.
std::vector<Span> find_sentences(std::string_view text, const std::vector<ProtectedSpan>& spans,
                                 const std::vector<Glossary::Match>& terms);

// Joins those that have only spaces between them, as far as a length that a language model translates whole.
std::vector<Span> as_paragraphs(std::string_view text, const std::vector<Span>& sentences);

}  // namespace tolka::api
