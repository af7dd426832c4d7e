#include "formats/containers/torch_file.h"
#include "formats/containers/zip.h"
#include "fuzz/fuzz.h"

namespace tolka::fuzz {
namespace {

void read(std::string_view input) {
  if (input.find("hyper_parameters") != std::string_view::npos)
    return use(formats::parse_lightning_checkpoint(input).tensors);
  use(formats::is_zip(input) ? formats::parse_torch_zip(input) : formats::parse_torch_legacy(input));
}

}  // namespace
}  // namespace tolka::fuzz

TOLKA_FUZZ_TARGET(tolka::fuzz::read)
