#include "formats/gguf/folder.h"
#include "fuzz.h"
#include "support/peer_readers.h"

namespace tolka {
namespace {

void read_gguf(std::string_view bytes) {
  const formats::StoredModel model = formats::gguf::model_of("input", formats::gguf::parse_container(bytes));
  testing::read_all_parameters(model.config, model.parameters);
  fuzz::use(*model.source_tokenizer);
}

}  // namespace
}  // namespace tolka

TOLKA_FUZZ_TARGET(tolka::read_gguf)
