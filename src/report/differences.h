#pragma once

#include <string>
#include <string_view>

namespace tolka::report {

// `text` as HTML, with the words marked that are not in its longest common subsequence with `other`. In
// Chinese and Japanese each character is a word. The cost is the product of their lengths.
std::string with_differences_marked(std::string_view text, std::string_view other);

}  // namespace tolka::report
