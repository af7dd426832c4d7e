#pragma once

#include "text/unicode.h"

namespace tolka::text {

// Text as it stands between the tags of HTML or WebVTT.
inline std::string escape_markup(std::string_view text) {
  std::string escaped(text);
  replace_all(escaped, "&", "&amp;");
  replace_all(escaped, "<", "&lt;");
  replace_all(escaped, ">", "&gt;");
  return escaped;
}

}  // namespace tolka::text
