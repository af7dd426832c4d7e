#include "fuzz/fuzz.h"
#include "tolka/glossary.h"

namespace tolka::fuzz {
namespace {

void read(std::string_view input) {
  const Glossary glossary =
      input.size() % 2 == 0 ? Glossary::read(as_file(input)) : Glossary::parse(input, "en", "de");
  const std::string text = text::repair_utf8(input);
  size_t end = 0;
  for (const Glossary::Match& match : glossary.find(text)) {
    expect(match.offset >= end && match.size > 0 && match.size <= text.size() - match.offset);
    end = match.offset + match.size;
  }
}

}  // namespace
}  // namespace tolka::fuzz

TOLKA_FUZZ_TARGET(tolka::fuzz::read)
