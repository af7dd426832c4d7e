// What `translate`, `generate` and `score` share beyond line_job.h.
#pragma once

#include "console/flags.h"
#include "tolka/generator.h"
#include "tolka/translator.h"

namespace tolka::cli {

void add_ensemble_flags(const Command& command, LoadOptions& options);

template <typename Options>
void add_search_flags(const Command& command, Options& options, std::optional<int64_t>& seed) {
  command.add("--min-length", "N", options.min_length, "The fewest tokens in a result");
  command.add("--repetition-penalty", "X", options.repetition_penalty,
              "Above 1, tokens that have occurred become less likely");
  command.add("--no-repeat-ngram", "N", options.no_repeat_ngram, "No run of N tokens occurs twice");
  command.add("--suppress", "TEXT", options.suppress, "Words that are never written");
  command.add("--temperature", "T", options.temperature,
              "Samples; 0 is greedy (default: the model's; 1 with one of the next three flags)");
  command.add("--top-k", "K", options.top_k, "Sample among the K likeliest tokens");
  command.add("--top-p", "P", options.top_p,
              "Sample among the likeliest tokens whose probabilities sum to P");
  command.add("--seed", "N", seed, "Makes sampling repeatable");
  command.add_switch("--token-scores", options.token_scores, "Write JSON, with each token's log-probability");
}

// One line of JSON.
std::string json_of(const Translation& translation, const TranslateOptions& options);
std::string json_of(const Continuation& continuation, const GenerateOptions& options);

}  // namespace tolka::cli
