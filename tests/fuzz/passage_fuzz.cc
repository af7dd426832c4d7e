#include "fuzz/fuzz.h"
#include "support/wild_translation.h"

namespace tolka::fuzz {
namespace {

void read(std::string_view input) {
  static const Glossary glossary({{"a b", "Äb"}, {"c", "жук"}, {"d.", "e 1"}, {"µ", "m"}});
  const documents::Inlines source = testing::marked(text::repair_utf8(input));
  std::mt19937 random(input.size());
  try {
    const documents::Inlines translation = testing::wild_translation(source, glossary, random);
    expect(testing::outline_of(translation) == testing::outline_of(source));
    for (const documents::Inline& item : translation) expect(text::is_valid_utf8(item.text));
  } catch (const Error&) {
    std::abort();  // Any text can be translated.
  }
}

}  // namespace
}  // namespace tolka::fuzz

TOLKA_FUZZ_TARGET(tolka::fuzz::read)
