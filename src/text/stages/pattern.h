#pragma once

#include <functional>
#include <string>
#include <string_view>

namespace tolka::text {

using OnMatch = std::function<void(size_t begin, size_t end)>;
// Reports its matches in a text, from the left and with no overlap. Any number of threads may use it.
using Pattern = std::function<void(std::string_view text, const OnMatch& on_match)>;

// An empty one matches nothing.
Pattern literal_pattern(std::string literal);
// Each such character is a match of its own.
Pattern character_pattern(bool (*matches)(char32_t));
// From an untrusted expression in Oniguruma's syntax; what PCRE2 would read in another way is refused. It
// throws if the text is not UTF-8, or if one attempt takes far more steps than the text has bytes.
Pattern regex_pattern(const std::string& expression);

}  // namespace tolka::text
