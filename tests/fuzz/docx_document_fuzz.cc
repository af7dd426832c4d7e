#include "fuzz/archive_fuzz.h"

namespace tolka::fuzz {
namespace {

void read(std::string_view input) {
  use_archive("docx", input);
}

}  // namespace
}  // namespace tolka::fuzz

TOLKA_FUZZ_TARGET(tolka::fuzz::read)
