#include "formats/marian/optimizer_file.h"
#include "fuzz/fuzz.h"
#include "support/peer_readers.h"

namespace tolka::fuzz {
namespace {

void read(std::string_view input) {
  using namespace formats::marian;
  text::FileContents files = files_in(input);
  const TensorFile model = parse_tensor_file({"model", files["model"]});
  const model::Config config = read_architecture(model, {}).config;
  if (const auto vectors = read_optimizer(parse_tensor_file({"optimizer", files["optimizer"]}), model, {})) {
    for (const auto* source : {&vectors->weights, &vectors->first_moments, &vectors->second_moments})
      testing::read_all_parameters(config, *source);
  }
}

}  // namespace
}  // namespace tolka::fuzz

TOLKA_FUZZ_TARGET(tolka::fuzz::read)
