#include "core/error.h"

#include <system_error>

namespace tolka {

std::string system_message(int code) {
  return std::generic_category().message(code);
}

std::string printable(std::string_view text) {
  constexpr size_t kMaxBytes = 200;
  std::string result;
  for (const char c : text.substr(0, kMaxBytes)) {
    const auto byte = static_cast<unsigned char>(c);
    result += byte < 0x20 || byte == 0x7f ? fmt::format("\\x{:02x}", byte) : std::string(1, c);
  }
  return text.size() > kMaxBytes ? result + "..." : result;
}

}  // namespace tolka
