#include "documents/subtitles/cues.h"

#include "core/ascii.h"
#include "core/error.h"

namespace tolka::documents::subtitles {
namespace {

// Real cues have under 200 bytes.
constexpr size_t kMaxCueBytes = 100 << 10;

std::vector<TextRange> lines_of(std::string_view text) {
  std::vector<TextRange> lines;
  for (size_t start = text_start(text); start < text.size();) {
    const size_t end = std::min(text.find_first_of("\r\n", start), text.size());
    lines.push_back({start, end});
    // Writing CRLF in text mode on Windows doubles the CR.
    start = end + (text.substr(end, 3) == "\r\r\n" ? 3 : text.substr(end, 2) == "\r\n" ? 2 : 1);
  }
  return lines;
}

bool is_blank_line(std::string_view line) {
  return text::is_blank(line) || line == "\x1a";
}

// Of "01:02:03,456", "02:03.456" or "01:02:03".
Index milliseconds(std::string_view time) {
  Index seconds = 0;
  for (int field = 1;; ++field) {
    const size_t end = std::min(time.find_first_of(":,."), time.size());
    seconds = 60 * seconds + parse_count(time.substr(0, end)).value_or(0);
    if (end == time.size()) return 1000 * seconds;
    const bool is_last = time[end] != ':' || field == 3;
    time.remove_prefix(end + 1);
    if (is_last) return 1000 * seconds + parse_count((std::string(time) + "00").substr(0, 3)).value_or(0);
  }
}

std::string time_pattern() {
  return R"([0-9]{1,6}:[0-9]{1,2}(?::[0-9]{1,2})?(?:[,.:][0-9]{1,9})?)";
}

bool has_times(std::string_view line) {
  static const text::Pattern times = text::regex_pattern(
      R"(\A\s*+-?)" + time_pattern() + R"(\s*+[-–—]{1,3} ?>\s*+-?)" + time_pattern() + "(?![0-9:])");
  return has_match(times, line);
}

std::optional<Cue> parse_times(std::string_view line, size_t number) {
  static const text::Pattern time = text::regex_pattern(time_pattern());
  if (!looks_like_times(line)) return {};
  require(has_times(line), "line {}: '{}' is not a cue's start and end", number, printable(line));
  const std::vector<TextRange> found = find_matches(time, line);
  return Cue{milliseconds(found.at(0).of(line)), milliseconds(found.at(1).of(line)), {}};
}

// Two files that were joined have a byte-order mark before a number.
bool is_number(std::string_view line) {
  return parse_count(text::trim(line.substr(text_start(line)))).has_value();
}

bool starts_other_block(std::string_view line) {
  static const text::Pattern keyword =
      text::regex_pattern(R"(\A[ \t\x{FEFF}]*+(?:(?:NOTE|WEBVTT)(?:[ \t]|\z)|(?:STYLE|REGION)\s*+\z))");
  return has_match(keyword, line);
}

}  // namespace

bool looks_like_times(std::string_view line) {
  static const text::Pattern mistyped = text::regex_pattern(
      R"(\A\s*+[0-9]++:[0-9]{2})"
      R"((?:[^ <]*+ *+-->|:[0-9]{2}[,.][0-9]{3} [-–—=>→ ]++[0-9]++:[0-9:]++[,.][0-9]{3}\s*+\z))");
  return line.find(':') != std::string_view::npos && (has_times(line) || has_match(mistyped, line));
}

Track parse_track(std::string_view text, Dialect dialect) {
  const std::vector<TextRange> lines = lines_of(text);
  const auto follows_blank = [&](size_t i) { return i == 0 || is_blank_line(lines[i - 1].of(text)); };
  Track track;
  std::optional<size_t> first_line;  // That is not blank.
  size_t last_line = 0;
  bool in_cue = false;
  bool in_header = dialect == Dialect::kVtt;
  for (size_t i = 0; i < lines.size(); ++i) {
    const std::string_view line = lines[i].of(text);
    if (is_blank_line(line)) {
      in_header = in_header && !first_line;
      continue;
    }
    if (!first_line) {
      first_line = i;
      require(dialect == Dialect::kSrt || starts_with(text::trim(line), "WEBVTT"),
              "line {}: a WebVTT file starts with WEBVTT, but this one with '{}'", i + 1, printable(line));
    }
    if (std::optional<Cue> cue = parse_times(line, i + 1)) {
      if (in_cue && !track.cues.back().lines.empty()) {
        // The last line may be this cue's number or identifier. Automatic captions start with a line of a
        // space.
        const bool starts_block = follows_blank(last_line) && last_line + 1 == i &&
                                  (track.cues.back().lines.size() > 1 || lines[last_line - 1].empty());
        if (starts_block || is_number(lines[last_line].of(text))) track.cues.back().lines.pop_back();
      }
      track.cues.push_back(std::move(*cue));
      in_cue = true;
      in_header = false;
    } else if (dialect == Dialect::kVtt && follows_blank(i) && starts_other_block(line)) {
      in_cue = false;
    } else if (in_cue) {
      std::vector<TextRange>& payload = track.cues.back().lines;
      payload.push_back(lines[i]);
      require(lines[i].end - payload[0].begin <= kMaxCueBytes, "line {}: a cue has more than {} KB of text",
              i + 1, kMaxCueBytes >> 10);
    } else if (in_header && lower_case(line.substr(0, 9)) == "language:") {
      const size_t begin = std::min(line.find_first_not_of(" \t", 9), line.size());
      track.language = {lines[i].begin + begin, lines[i].begin + begin + trim(line.substr(begin)).size()};
    }
    last_line = i;
  }
  require(dialect == Dialect::kVtt || !first_line || !track.cues.empty(),
          "there is no line of times such as 00:00:01,000 --> 00:00:03,500, so this is not an SRT file");
  return track;
}

}  // namespace tolka::documents::subtitles
