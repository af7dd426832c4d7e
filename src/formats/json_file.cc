#include "formats/json_file.h"

#include "formats/bad_file.h"

namespace tolka::formats {
namespace {

constexpr size_t kMaxBytes = size_t{64} << 20;
constexpr int kMaxDepth = 64;

// The library parses without recursion, but copies, compares and prints with it.
void check_depth(std::string_view text) {
  int depth = 0;
  bool in_string = false;
  for (size_t i = 0; i < text.size(); ++i) {
    const char c = text[i];
    if (c == '"') {
      in_string = !in_string;
    } else if (in_string) {
      if (c == '\\') ++i;
    } else if (c == '[' || c == '{') {
      if (++depth > kMaxDepth) fail("JSON nested more than {} levels deep", kMaxDepth);
    } else if (c == ']' || c == '}') {
      --depth;
    }
  }
}

}  // namespace

nlohmann::json parse_json(std::string_view text) {
  check_depth(text);
  try {
    return nlohmann::json::parse(text.begin(), text.end());
  } catch (const nlohmann::json::exception& error) {
    std::string_view reason = error.what();
    reason.remove_prefix(reason.find(' ') + 1);  // The library's identifier for the error.
    const bool cut_short = reason.find("unexpected end of input") != std::string_view::npos ||
                           reason.find("missing closing quote") != std::string_view::npos;
    fail("{} JSON ({})", cut_short ? "truncated" : "invalid", printable(reason));
  }
}

double shortest_number(float value) {
  return parse_json(fmt::format("{}", value)).get<double>();
}

nlohmann::json read_json(const Path& file) {
  const MappedFile mapped(file);
  const std::string_view text = mapped.bytes();
  refuse_placeholder(file, text);
  require(text.size() <= kMaxBytes,
          "{} has {} bytes, but the limit for JSON is {} MB; check that it is the right file", file.string(),
          text.size(), kMaxBytes >> 20);
  try {
    return parse_json(text);
  } catch (const Error& error) {
    fail("cannot read {}: {}; correct the file or download it again", file.string(), error.what());
  }
}

}  // namespace tolka::formats
