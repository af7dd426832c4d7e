#pragma once

#include "api/translation/marked_text.h"
#include "api/translation/words.h"

namespace tolka::api {

// All the words of a passage's translation, those between its sentences too, and where its wraps go.
class WordList {
 public:
  // As for place_marks().
  WordList(const MarkedText& passage, const std::vector<Span>& sentences,
           std::vector<std::vector<Word>> translations);

  // The words of the sentences, and of the untranslated words, that a span of the source touches.
  Span words_near(Span span) const;

  // The last has no text, but the gap at the end. An object is a word that has a `copy`.
  std::vector<Word> words;
  std::vector<size_t> wrap_places;  // For each wrap, the word that it goes before. They never fall.

 private:
  struct Stretch {
    Span span;  // Of the source.
    size_t first_word;
  };

  void add(Word word);
  void copy(Span span, bool is_own_stretch);
  void place_wraps(Span sentence, Span range);

  const MarkedText& passage_;
  std::vector<Stretch> stretches_;
  std::string gap_;  // For the next word.
};

}  // namespace tolka::api
