// One text on its way through the scheduler: cut into parts that the model takes, and joined again.
#pragma once

#include "api/translation/engine.h"
#include "api/translation/joining.h"
#include "api/translation/prompts.h"
#include "api/translation/span.h"

namespace tolka::api {

// The model failed on a request that it had accepted.
class SearchFailed : public Error {
 public:
  using Error::Error;
};

// Must occur in the translation, and is favoured while the model attends to its source.
struct Phrase {
  Span source;
  text::Tokens tokens;
};

// What one search has beside the options.
struct Constraints {
  std::string prefix;
  bool is_retry = false;
  bool gives_alternatives = false;
  bool gives_whole_beam = false;
  bool gives_alignments = false;
  std::vector<Phrase> phrases;  // In the order of their sources.
  std::vector<text::Tokens> suppressed;
  int no_repeat_ngram = 0;
  Index max_length = 0;   // If not 0, a lower limit than the options'.
  Index part_tokens = 0;  // If not 0, a longer text is cut into parts of at most this many tokens.

  // For a language model.
  std::vector<std::pair<Span, std::string>> terms;  // It is told these translations.
  std::vector<Span> marks;                          // As in inline_tags.h.
  int least_beam = 1;
};

// A model with a direction and options.
class Searcher {
 public:
  // Gets the hypotheses, best first, or else an error. Called once, on the scheduler's thread or at once.
  using Done = std::function<void(std::vector<Hypothesis>, std::exception_ptr)>;

  // Throws an OptionError for options that no text could be translated with.
  Searcher(Engine& engine, Direction direction, TranslateOptions options);

  Engine& engine() const { return engine_; }
  const formats::StoredModel& model() const { return engine_.stored; }
  const Direction& direction() const { return direction_; }
  const TranslateOptions& options() const { return options_; }
  // Null unless it is a language model.
  const TranslationPrompt* prompt() const { return prompt_ ? &*prompt_ : nullptr; }
  bool samples() const { return direction_.search.sampling.temperature > 0; }
  // The translations to search for: those that are asked for, or those that a metric chooses among.
  int candidates() const { return candidates_; }
  // The tokens that the model puts before each source.
  size_t leading_tokens() const { return model().source_prefix.size() + direction_.prefix.size(); }
  // The tokens of text that fit in a source.
  Index room() const;

 private:
  Engine& engine_;
  Direction direction_;
  TranslateOptions options_;
  int candidates_;
  std::optional<TranslationPrompt> prompt_;
  Index prompt_tokens_ = 0;  // With no text.
};

// `tokens` are those of the text, or empty if it is yet to be tokenized. If it throws, `done` is never
// called.
void search(std::shared_ptr<const Searcher> searcher, std::string_view text, text::Tokens tokens,
            Constraints constraints, Searcher::Done done);

// A text's tokens with all that the model and the direction put around a source.
text::Tokens framed(const formats::StoredModel& model, const Direction& direction,
                    const text::Tokens& tokens);

}  // namespace tolka::api
