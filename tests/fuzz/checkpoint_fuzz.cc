#include "fuzz/fuzz.h"
#include "train/checkpoint.h"

namespace tolka::fuzz {
namespace {

void read(std::string_view input) {
  expect(train::read_run_state(as_file(input)).step >= 0);
}

}  // namespace
}  // namespace tolka::fuzz

TOLKA_FUZZ_TARGET(tolka::fuzz::read)
