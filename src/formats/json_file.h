#pragma once

#include <nlohmann/json.hpp>
#include <string_view>

#include "core/files.h"

namespace tolka::formats {

// Reads an untrusted JSON file of at most 64 MB and 64 levels. A UTF-8 byte order mark is accepted.
nlohmann::json read_json(const Path& file);

// The same for JSON inside another file. Errors give the reason alone, with no file name or advice.
nlohmann::json parse_json(std::string_view text);

// The number that prints with a float's own digits, and not with those of the double that equals it.
double shortest_number(float value);

}  // namespace tolka::formats
