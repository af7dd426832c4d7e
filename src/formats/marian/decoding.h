// What Marian's options say about decoding.
#pragma once

#include "formats/marian/options.h"
#include "formats/shortlist_file.h"

namespace tolka::formats::marian {

// From beam-size, normalize, word-penalty and max-length-factor. The defaults are Marian's, or for Firefox's
// models, which come with no config, the browser's.
model::SearchOptions read_search(const Options& options, int max_positions, bool is_bergamot = false);

// From what follows the file's name in `shortlist`.
ShortlistPruning read_pruning(const Options& options);

}  // namespace tolka::formats::marian
