// The models that are named to a user who has given none.
#pragma once

#include "console/flags.h"

namespace tolka::cli {

// Either code may be empty. `detects` tells whether the command takes --from auto.
Advice good_translator(const std::string& from, const std::string& to, bool detects);
// The same with neither flag, for a command that has none.
Advice good_translator();
Advice good_language_model();
Advice good_embedder();
Advice good_reranker();
Advice good_transcriber();

}  // namespace tolka::cli
