#pragma once

#include <string_view>

namespace tolka::documents::json {

// Whether a member holds a tool's data or a note to translators, whatever its value is.
bool is_metadata_key(std::string_view key);

// False for a string that is plainly an identifier, a colour, a date, a locale, a file's name or the like.
bool is_prose(std::string_view key, std::string_view value);

}  // namespace tolka::documents::json
