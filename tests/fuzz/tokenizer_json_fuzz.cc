#include "fuzz/fuzz.h"
#include "text/tokenizer_json.h"

namespace tolka::fuzz {
namespace {

void read(std::string_view input) {
  text::FileContents files = files_in(input);
  use(*text::read_tokenizer_json({files, "folder"}), files["text"]);
}

}  // namespace
}  // namespace tolka::fuzz

TOLKA_FUZZ_TARGET(tolka::fuzz::read)
