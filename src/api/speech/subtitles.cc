#include "api/speech/subtitles.h"

#include <fmt/format.h>

#include <cmath>

#include "text/markup.h"

namespace tolka::api {
namespace {

std::string clock_time(double seconds, char point) {
  const int64_t ms = std::llround(1000 * seconds);
  return fmt::format("{:02}:{:02}:{:02}{}{:03}", ms / 3600000, ms / 60000 % 60, ms / 1000 % 60, point,
                     ms % 1000);
}

}  // namespace

std::string times_of(const Segment& segment, char point) {
  return clock_time(segment.start, point) + " --> " + clock_time(segment.end, point);
}

std::string srt_entry(const Segment& segment, std::int64_t number) {
  return fmt::format("{}\n{}\n{}\n", number, times_of(segment, ','), segment.text);
}

std::string vtt_entry(const Segment& segment) {
  return fmt::format("{}\n{}\n", times_of(segment), text::escape_markup(segment.text));
}

}  // namespace tolka::api
