#include "fuzz/fuzz.h"
#include "support/peer_readers.h"

namespace tolka::fuzz {
namespace {

void read(std::string_view input) {
  const model::Config config = formats::llmc::config_of(8, 5, 1, 1, 4);
  const formats::llmc::TrainingState state = formats::llmc::parse_state({"input", input}, config);
  for (const model::ParameterSource* source : {&state.first_moments, &state.second_moments, &state.weights}) {
    if (*source) testing::read_all_parameters(config, *source);
  }
}

}  // namespace
}  // namespace tolka::fuzz

TOLKA_FUZZ_TARGET(tolka::fuzz::read)
