#include "fuzz/fuzz.h"
#include "text/sentencepiece_tokenizer.h"

namespace tolka::fuzz {
namespace {

void read(std::string_view input) {
  use(text::SentencePieceTokenizer(input, "source.spm", std::nullopt, true));
}

}  // namespace
}  // namespace tolka::fuzz

TOLKA_FUZZ_TARGET(tolka::fuzz::read)
