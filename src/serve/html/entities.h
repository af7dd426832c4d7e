#pragma once

#include <string_view>

namespace tolka::serve::html {

struct Entity {
  size_t size = 0;    // 0 if the ampersand is only text.
  char32_t code = 0;  // 0 if it is not among those that prose commonly has.
};

// `text` starts with an ampersand.
Entity entity_at(std::string_view text);

}  // namespace tolka::serve::html
