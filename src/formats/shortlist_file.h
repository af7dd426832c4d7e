#pragma once

#include "formats/containers/file_bytes.h"
#include "formats/stored_model.h"

namespace tolka::formats {

// How much is kept of a Marian shortlist in text form. The defaults are Marian's.
struct ShortlistPruning {
  int first = 100;  // The ids below this are always allowed.
  int best = 100;   // For each source token.
  float threshold = 0;
};

// Reads a Marian shortlist, text or binary, or a CTranslate2 vocabulary map, for a translator. The file may
// be gzipped.
std::shared_ptr<const model::Shortlist> read_shortlist(const Path& path, const StoredModel& model,
                                                       const ShortlistPruning& pruning = {});
model::Shortlist parse_shortlist(const FileBytes& file, const StoredModel& model,
                                 const ShortlistPruning& pruning = {});

// A shortlist that was read with this pruning, in Marian's binary form.
std::string marian_shortlist_bytes(const model::Shortlist& list, const ShortlistPruning& pruning);

}  // namespace tolka::formats
