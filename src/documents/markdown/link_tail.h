#pragma once

#include <optional>

#include "documents/markdown/syntax.h"

namespace tolka::documents::markdown {

// What follows the text of a link.
struct Tail {
  size_t end = 0;
  TextRange title = {};
};

// A target and a title in parentheses, if they start at `at`.
std::optional<Tail> inline_tail_at(std::string_view text, size_t at);
// Those, a label in brackets, or nothing.
Tail tail_at(std::string_view text, size_t at);

}  // namespace tolka::documents::markdown
