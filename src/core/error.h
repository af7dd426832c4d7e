#pragma once

#include <fmt/format.h>

#include <string>
#include <string_view>

#include "tolka/error.h"

namespace tolka {

// Throws an Error, or the given subclass, with a formatted message.
template <typename Exception = Error, typename... Args>
[[noreturn]] void fail(fmt::string_view format, const Args&... args) {
  throw Exception(fmt::vformat(format, fmt::make_format_args(args...)));
}

template <typename Exception = Error, typename... Args>
void require(bool condition, fmt::string_view format, const Args&... args) {
  if (!condition) fail<Exception>(format, args...);
}

// The system's words for an errno value.
std::string system_message(int code);

// Text from an untrusted source, made fit for a message: shortened, with control bytes escaped.
std::string printable(std::string_view text);

}  // namespace tolka
