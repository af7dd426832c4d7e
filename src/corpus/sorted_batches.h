// Batches as Marian makes them: a buffer of examples is sorted by length and cut up, and its batches are
// shuffled. None runs across the end of a buffer or of an epoch.
#pragma once

#include "corpus/pair_encoder.h"
#include "corpus/pair_stream.h"

namespace tolka::corpus {

struct BatchRules {
  enum class Sorting { kNone, kBySource, kByTarget };

  Index buffered = 1;  // Lines, with those that are left out.
  Sorting sorting = Sorting::kByTarget;
  bool shuffles = false;
  // The first of these that is not 0 cuts the batches.
  Index padded_tokens = 0;  // The most that the examples times the longest side may come to.
  Index source_tokens = 0;  // A batch ends once it has more.
  Index examples = 1;
  uint64_t seed = 0;
  int threads = 0;  // That tokenize; 0 for one on each core. The batches do not depend on it.
};

// They end only if the stream does not repeat.
std::unique_ptr<Batches> sorted_batches(std::unique_ptr<PairStream> stream,
                                        std::shared_ptr<const PairEncoder> encoder, const BatchRules& rules,
                                        Position start = {});

}  // namespace tolka::corpus
