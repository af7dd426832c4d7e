#pragma once

#include <string>
#include <string_view>

namespace tolka::documents::html {

struct Entity {
  size_t size = 0;   // 0 if the ampersand is only text.
  std::string text;  // Empty if the name is unknown, or the number is no printable character.
};

// `text` starts with an ampersand. As in a browser, the oldest names need no semicolon.
Entity entity_at(std::string_view text, bool is_in_attribute = false);

// As an element's text or, given the quotation mark around it, as an attribute's value.
std::string escaped(std::string_view text, bool is_xml, char quote = 0);

}  // namespace tolka::documents::html
