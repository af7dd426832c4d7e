// The choice among a sentence's translations by a learned metric.
#pragma once

#include "api/translation/sentence_job.h"

namespace tolka::api {

// The number of translations to search for.
int count_candidates(const Engine& engine, const TranslateOptions& options);

// The metric's score of a rated translation, such that more is better.
inline double merit_of(const Rating& rating) {
  return rating.lower_is_better ? -rating.score : rating.score;
}

// Rates each, and keeps as many as the options ask for. A fault outweighs any difference between scores.
// `done` is called once, on the metric's thread, unless this throws.
void rerank(const std::shared_ptr<const Searcher>& searcher, const std::string& source,
            std::vector<TranslatedSentence> candidates,
            std::function<void(std::vector<TranslatedSentence>, std::exception_ptr)> done);

}  // namespace tolka::api
