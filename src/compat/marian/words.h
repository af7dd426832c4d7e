// What the words of Marian's options may mean.
#pragma once

#include <cmath>
#include <cstdlib>
#include <optional>

#include "core/ascii.h"
#include "text/split.h"

namespace tolka::compat::marian {

using text::split;

inline std::optional<bool> truth_of(const std::string& word) {
  const std::string lower = lower_case(word);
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

}  // namespace tolka::compat::marian
