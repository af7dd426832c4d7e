#pragma once

#include "api/translation/passage_job.h"

namespace tolka::api {

// Whether texts go to the model as they are: because the options say so, because it is no translator, or
// because it has no tokenizer, so that its texts are tokens already.
bool is_raw(const Searcher& searcher);

// Searches for the translation of a text as it is.
void search_raw(const std::shared_ptr<const Searcher>& searcher, const std::string& text,
                Searcher::Done done);
std::vector<TranslatedSentence> raw_candidates(const std::string& text, std::vector<Hypothesis> hypotheses);
TranslatedPassage raw_result(std::vector<TranslatedSentence> candidates);

}  // namespace tolka::api
