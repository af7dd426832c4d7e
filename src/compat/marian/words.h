// What the words of Marian's options may mean.
#pragma once

#include <cmath>
#include <cstdlib>
#include <vector>

#include "formats/ascii.h"

namespace tolka::compat::marian {

inline std::optional<bool> truth_of(const std::string& word) {
  const std::string lower = formats::lower_case(word);
  if (lower == "true" || lower == "yes" || lower == "on" || lower == "1") return true;
  if (lower == "false" || lower == "no" || lower == "off" || lower == "0") return false;
  return std::nullopt;
}

// Only a finite one.
inline std::optional<double> number_of(const std::string& word) {
  char* end = nullptr;
  const double value = std::strtod(word.c_str(), &end);
  if (word.empty() || end != word.c_str() + word.size() || !std::isfinite(value)) return std::nullopt;
  return value;
}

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

}  // namespace tolka::compat::marian
