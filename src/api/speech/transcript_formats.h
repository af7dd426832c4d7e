// What the front ends share of a transcript's formats, beside tolka/subtitles.h.
#pragma once

#include <nlohmann/json_fwd.hpp>

#include "tolka/subtitles.h"

namespace tolka::api {

// Such as "00:00:01.500 --> 00:00:03.000".
std::string times_of(TimeRange range, char point = '.');

// Of all segments, on one line.
std::string text_of(const Transcript& transcript);

nlohmann::ordered_json json_of(const Transcript& transcript);
// With its line end. Bytes that are not UTF-8 become U+FFFD.
std::string json_line(const nlohmann::ordered_json& value);

}  // namespace tolka::api
