// A language model has no cross-attention to tell where a word comes from. So it is shown a source's marks as
// HTML tags, and where it puts them places the marks.
#pragma once

#include "api/translation/words.h"

namespace tolka::api {

// `marks` are spans of the source that nest, in the order of their starts. The first few that lie within
// `part` get tags.
std::string with_tags(std::string_view source, Span part, const std::vector<Span>& marks);

// Takes all those tags out, and gives the pairs that are whole.
std::vector<Link> take_tags(std::string& translation, std::string_view source,
                            const std::vector<Span>& marks);

}  // namespace tolka::api
