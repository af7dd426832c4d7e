// The two ways in which a form is sent.
#pragma once

#include <string>
#include <string_view>
#include <vector>

namespace tolka::serve {

struct FormField {
  std::string name;
  std::string value;
  std::string file_name = {};  // Of an upload.
};
using FormFields = std::vector<FormField>;

// Each throws an Error for more fields than this.
constexpr size_t kMaxFormFields = 256;

// A query, or application/x-www-form-urlencoded.
FormFields parse_url_encoded(std::string_view text);
// `type` is the Content-Type, which has the boundary.
FormFields parse_multipart(std::string_view body, std::string_view type);

}  // namespace tolka::serve
