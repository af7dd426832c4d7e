#include "formats/tokenizer_files.h"
#include "fuzz/fuzz.h"

namespace tolka::fuzz {
namespace {

void read(std::string_view input) {
  formats::StoredModel model;
  model.config.decoder.layers = 1;
  model.config.decoder.vocabulary = 1000;
  formats::TokenizerFiles& files = model.tokenizer_files;
  files.contents = files_in(input);
  files.kind = files.contents.count("vocab.json") > 0 ? formats::TokenizerKind::kMarian
                                                      : formats::TokenizerKind::kPieceList;
  files.separate_vocabularies = input.size() % 2 == 1;
  formats::make_tokenizers(model);
  use(*model.source_tokenizer, files.contents["text"]);
  use(*model.target_tokenizer);
}

}  // namespace
}  // namespace tolka::fuzz

TOLKA_FUZZ_TARGET(tolka::fuzz::read)
