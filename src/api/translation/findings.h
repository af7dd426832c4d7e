#pragma once

#include "api/translation/restoring.h"

namespace tolka::api {

constexpr const char* kCutReason = "the translation reached the maximum length and may be incomplete";

// A candidate's faults in words for people, with no line. `words` are those that it was restored to.
std::vector<Finding> findings_of(const Candidate& candidate, const Restorer& restorer,
                                 const std::vector<Word>& words);

// As people are shown it.
std::string text_of(const std::vector<Word>& words, const MarkedText& passage);

}  // namespace tolka::api
