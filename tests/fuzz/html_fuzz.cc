#include <random>

#include "fuzz/fuzz.h"
#include "serve/html/passage.h"
#include "serve/sentences.h"

namespace tolka::fuzz {
namespace {

using namespace serve::html;

// Shuffled, with some left out, and with origins anywhere.
std::vector<Word> any_translation(std::string_view sentence, std::mt19937& random) {
  std::vector<Word> words = words_of(sentence);
  std::shuffle(words.begin(), words.end(), random);
  words.resize(random() % (words.size() + 1));
  for (Word& word : words) {
    const size_t start = random() % sentence.size();
    word.origins = {{{start, start + 1 + random() % (sentence.size() - start)}, 1}};
  }
  return words;
}

void read(std::string_view input) {
  const std::string html = text::repair_utf8(input);
  std::string whole;
  for (const Piece& piece : cut(html)) whole += piece.source;
  expect(whole == html);
  std::mt19937 random(input.size());
  for (const Passage& passage : passages_of(html)) {
    const std::vector<std::string_view> sentences = serve::sentences_of(passage.text);
    const std::string result =
        translated(passage, sentences, [&](size_t i) { return any_translation(sentences[i], random); });
    expect(text::is_valid_utf8(result));
    if (sentences.empty()) continue;
    // Text has its brackets escaped, so these are those of the tags.
    std::ptrdiff_t brackets = std::count(result.begin(), result.end(), '<');
    for (const Element& element : passage.elements) {
      for (const std::string_view tag : {element.open, element.close})
        brackets -= std::count(tag.begin(), tag.end(), '<');
    }
    expect(brackets == 0);
  }
}

}  // namespace
}  // namespace tolka::fuzz

TOLKA_FUZZ_TARGET(tolka::fuzz::read)
