#include "compat/marian/progress_file.h"
#include "fuzz/fuzz.h"

namespace tolka::fuzz {
namespace {

void read(std::string_view input) {
  const train::RunState state = compat::marian::read_progress(as_file(input));
  expect(state.step >= 0 && state.labels >= 0 && state.position.epoch >= 0);
}

}  // namespace
}  // namespace tolka::fuzz

TOLKA_FUZZ_TARGET(tolka::fuzz::read)
