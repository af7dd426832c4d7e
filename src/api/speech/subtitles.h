#pragma once

#include "tolka/transcriber.h"

namespace tolka::api {

// Such as "00:00:01.500 --> 00:00:03.000".
std::string times_of(const Segment& segment, char point = '.');

// Entries are separated by an empty line, which they do not have. `number` starts at 1.
std::string srt_entry(const Segment& segment, std::int64_t number);
constexpr const char* kVttHeader = "WEBVTT\n";
std::string vtt_entry(const Segment& segment);

}  // namespace tolka::api
