// A sentence as the model is to read it, and what its translation must then hold.
#pragma once

#include <array>

#include "api/translation/capitals.h"
#include "api/translation/marked_text.h"
#include "formats/stored_model.h"
#include "tolka/glossary.h"

namespace tolka::api {

// The stand-ins: numbers, and names that count from 1 in each sentence.
inline constexpr std::array<int, 12> kStandInNumbers{37, 48, 59, 26, 85, 76, 95, 68, 39, 57, 86, 79};
inline std::string stand_in_name(size_t number) {
  return "X" + std::to_string(number);
}

// A protected span or a glossary's term.
struct Demand {
  Span span;  // In the passage's text.
  Span seen;  // In the model's.
  // What the model is to write: a stand-in, or the term as far as it can spell it. Empty if it can write
  // none.
  std::string spelling;
  std::string term;  // What comes out. Empty for a protected span, which comes out as it went in.
  bool has_stand_in = true;
  bool is_number = false;
  bool is_positional = false;
};

// A passage, with all that is found in it before it is cut into sentences.
struct PreparedText : MarkedText {
  PreparedText(const Inlines& inlines, const Glossary& glossary);

  std::vector<ProtectedSpan> spans;
  std::vector<Glossary::Match> terms;
  std::vector<Span> sentences;
};

class ModelInput {
 public:
  ModelInput(const PreparedText& passage, Span sentence, const formats::StoredModel& model,
             bool keeps_capitals = false);

  // From the model's text to the passage's.
  Span source_of(Span seen) const;
  // The pairs of marks that hold a part of the sentence, in the model's text and in the order of their
  // starts.
  std::vector<Span> marks_of(const MarkedText& passage, Span sentence) const;

  std::string text;
  text::Tokens tokens;
  std::vector<Demand> demands;  // In order.
  std::vector<Span> capitals;   // The words in the model's text whose translations go back into capitals.
  bool is_in_capitals = false;  // All of it does.
  bool needs_model = true;      // Else nothing is left to translate beside the demands.
  bool is_unreadable = false;   // That is so because the tokenizer knows none of its words.

 private:
  struct Change {
    Span span;  // In the model's text.
    Span source;
  };
  class Builder;

  size_t start_;  // Of the sentence.
  std::vector<Change> changes_;
};

}  // namespace tolka::api
