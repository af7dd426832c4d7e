// Undoes what was done to a sentence for the model's sake.
#pragma once

#include "api/translation/checks.h"
#include "api/translation/words.h"

namespace tolka::api {

struct Restorer {
  // Each demand is among the words once, whatever the model wrote. Their origins and copies are in the
  // passage.
  std::vector<Word> words(const Candidate& candidate) const;
  // For a sentence that needs no model, or that the model has left as it was.
  std::vector<Word> words_of_source() const;

  const MarkedText& passage;
  Span sentence;
  const ModelInput& input;
  Tokenizers tokenizers;
  std::string_view language;  // Of the translation.
};

}  // namespace tolka::api
