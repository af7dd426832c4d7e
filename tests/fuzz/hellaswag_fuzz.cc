#include "corpus/hellaswag.h"
#include "fuzz/fuzz.h"
#include "text/word_tokenizer.h"

namespace tolka::fuzz {
namespace {

void read(std::string_view input) {
  const text::WordTokenizer tokenizer({text::PieceTable(std::vector<std::string>(1000, "a")), 0, {}});
  for (const corpus::HellaSwagItem& item : corpus::read_hellaswag(as_file(input), tokenizer)) {
    expect(!item.context.empty() && !item.endings.at(item.answer).empty());
  }
}

}  // namespace
}  // namespace tolka::fuzz

TOLKA_FUZZ_TARGET(tolka::fuzz::read)
