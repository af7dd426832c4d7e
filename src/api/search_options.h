// What TranslateOptions and GenerateOptions have in common, on its way into a search.
#pragma once

#include <random>

#include "formats/stored_model.h"
#include "tolka/token.h"

namespace tolka::api {

// Each way in which the tokenizer spells the text, at the start and after a space. Throws if that is no
// token.
void add_spellings(const text::Tokenizer& tokenizer, const std::string& text,
                   std::vector<std::vector<int>>& sequences);

// The tokens of a term in the middle of a sentence.
text::Tokens phrase_tokens(const text::Tokenizer& tokenizer, const std::string& term);

std::string piece_of(const text::Tokenizer& tokenizer, int token);
// `scores` may have one more, for the end token.
std::vector<Token> described(const formats::StoredModel& model, const text::Tokens& tokens,
                             const std::vector<float>& scores);

template <typename Options>
void amend_controls(model::SearchOptions& search, const Options& options, const text::Tokenizer& tokenizer) {
  model::Controls& controls = search.controls;
  controls.repetition_penalty = options.repetition_penalty.value_or(controls.repetition_penalty);
  controls.no_repeat_ngram = options.no_repeat_ngram.value_or(controls.no_repeat_ngram);
  for (const std::string& text : options.suppress) add_spellings(tokenizer, text, controls.suppressed);

  model::Sampling& sampling = search.sampling;
  if (sampling.temperature == 0 && (options.top_k || options.top_p || options.seed)) sampling.temperature = 1;
  sampling.temperature = options.temperature.value_or(sampling.temperature);
  sampling.top_k = options.top_k.value_or(sampling.top_k);
  sampling.top_p = options.top_p.value_or(sampling.top_p);
  if (options.seed) {
    sampling.seed = *options.seed;
  } else if (sampling.temperature > 0) {
    std::random_device random;
    sampling.seed = std::uniform_int_distribution<std::uint64_t>()(random);
  }
  if (options.temperature || sampling.temperature > 0) search.beam = 1;
}

}  // namespace tolka::api
