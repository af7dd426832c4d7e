#pragma once

#include <algorithm>
#include <string>
#include <string_view>
#include <vector>

namespace tolka::text {

// With the empty parts, or without.
inline std::vector<std::string> split(std::string_view text, char separator, bool keeps_empty = false) {
  std::vector<std::string> parts;
  for (size_t start = 0; start <= text.size();) {
    const size_t end = std::min(text.find(separator, start), text.size());
    if (keeps_empty || end > start) parts.emplace_back(text.substr(start, end - start));
    start = end + 1;
  }
  return parts;
}

}  // namespace tolka::text
