#include "formats/containers/safetensors.h"
#include "fuzz/fuzz.h"

namespace tolka::fuzz {
namespace {

void read(std::string_view input) {
  if (!formats::is_safetensors(input)) return;
  use(formats::parse_safetensors(input, /*gives_packed=*/true));
  formats::parse_safetensors_metadata(input);
}

}  // namespace
}  // namespace tolka::fuzz

TOLKA_FUZZ_TARGET(tolka::fuzz::read)
