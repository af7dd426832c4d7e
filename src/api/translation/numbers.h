// Compares the numbers of a sentence and its translation, however each language writes them.
#pragma once

#include <string>

#include "api/translation/span.h"

namespace tolka::api {

struct NumberChanges {
  struct Lost {
    Span span;             // In the source.
    std::string spelling;  // One that means the same in any language.
  };
  std::vector<Lost> lost;
  std::vector<std::string> added;  // As the translation writes them. Only listed if some are lost.
};

bool has_digit(std::string_view text);
// Separators, the digits of other scripts, the 24-hour clock, myriads, and words for small numbers make no
// difference.
NumberChanges compare_numbers(std::string_view source, std::string_view translation);

}  // namespace tolka::api
