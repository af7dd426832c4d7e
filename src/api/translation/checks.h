// Finds what is wrong with a sentence's translation.
#pragma once

#include "api/translation/joining.h"
#include "api/translation/missing_capitals.h"
#include "api/translation/model_input.h"
#include "api/translation/numbers.h"

namespace tolka::api {

// A stand-in or a term in a translation.
struct Occurrence {
  static constexpr size_t kSurplus = SIZE_MAX;  // A stand-in too many.

  Span span;
  size_t demand;
};

struct Faults {
  std::vector<size_t> missing;  // Demands.
  int blemishes = 0;  // Surplus stand-ins, glued words, and terms that occur less often than they should.
  bool is_reordered = false;  // Placeholders that are filled by position.
  std::vector<text::Tokens>
      unknown;                  // To suppress: unknown tokens, and the broken words that they would leave.
  std::vector<Span> misplaced;  // The sources of phrases that were forced in where they do not belong.
  NumberChanges numbers;
  text::Tokens loop;            // What repeats, twice.
  bool lacks_a_clause = false;  // It seems so, as it is short and has lost a number or a demand.
  bool is_short = false;
  bool is_long = false;
  bool is_cut = false;
  bool is_reply = false;  // A language model did something else than translate.

  // 0 if there are none. What can be repaired afterwards costs least.
  int cost() const;
};

struct Candidate : Hypothesis {
  std::vector<Occurrence> occurrences;  // In order.
  Faults faults;
};

class Checker {
 public:
  // `forced` is the number of tokens that every translation is made to start with.
  Checker(const ModelInput& input, const formats::StoredModel& model, const MissingCapitals& capitals,
          size_t forced)
      : input_(input),
        source_(*model.source_tokenizer),
        target_(*model.target_tokenizer),
        capitals_(capitals),
        forced_(forced) {}

  // Also spells the capitals that the vocabulary lacks.
  Candidate check(Hypothesis hypothesis) const;

 private:
  // With its demands blanked.
  std::string source_text() const;
  void check_unknown_tokens(Candidate& candidate) const;
  void find_demands(Candidate& candidate) const;

  const ModelInput& input_;
  const text::Tokenizer& source_;
  const text::Tokenizer& target_;
  const MissingCapitals& capitals_;
  size_t forced_;
};

}  // namespace tolka::api
