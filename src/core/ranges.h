#pragma once

#include <optional>

#include "core/error.h"

namespace tolka {

// Throws an OptionError that names the setting. What is not a number lies in no range.
template <typename Value, typename Least, typename Most>
void check_range(const char* name, Value value, Least least, Most most) {
  require<OptionError>(value >= least && value <= most, "{} is {}, but must be from {} to {}", name, value,
                       least, most);
}

template <typename Value, typename Least, typename Most>
void check_range(const char* name, const std::optional<Value>& value, Least least, Most most) {
  if (value) check_range(name, *value, least, most);
}

}  // namespace tolka
