#include "fuzz/fuzz.h"
#include "text/line_reader.h"

namespace tolka::fuzz {
namespace {

void read(std::string_view input) {
  const char* const encodings[] = {"", "", "", "latin1", "shift_jis", "utf-16le", "gb18030"};
  text::LineReader reader(as_file(input), encodings[input.size() % std::size(encodings)]);
  for (std::string line; reader.next(line);) {
    expect(text::is_valid_utf8(line) && line.find_first_of("\r\n") == std::string::npos);
  }
}

}  // namespace
}  // namespace tolka::fuzz

TOLKA_FUZZ_TARGET(tolka::fuzz::read)
