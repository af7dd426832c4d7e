#pragma once

#include "decode/request.h"

namespace tolka::compat::marian {

// A stretch of a line that was translated by itself.
struct Part {
  size_t source_length = 0;                // With its end token.
  std::vector<decode::Result> hypotheses;  // Best first; at least one.
};

// `search.hypotheses` of the whole line, best first. Their scores and
// alignments are those of one sentence: what belongs to an inner end token goes to the last. With no parts,
// they are Marian's answer to an empty line.
std::vector<decode::Result> join_parts(const std::vector<Part>& parts, const model::SearchOptions& search,
                                       size_t members);

}  // namespace tolka::compat::marian
