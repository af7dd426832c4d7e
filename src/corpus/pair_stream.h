#pragma once

#include "core/files.h"
#include "corpus/pair_reader.h"

namespace tolka::corpus {

// The pairs of a parallel corpus as text, epoch after epoch.
class PairStream {
 public:
  virtual ~PairStream() = default;

  // False for a pipe, which has one epoch, perhaps with no end, and is read from wherever it stands.
  virtual bool repeats() const = 0;
  // Goes to just after the first `lines` pairs of an epoch, or to its end.
  virtual void seek(Index epoch, Index lines) = 0;
  // False at the end of the epoch.
  virtual bool next(TextPair& pair) = 0;
  // From any thread: the epoch ends here.
  virtual void interrupt() {}
};

std::unique_ptr<PairStream> pairs_in_order(const ParallelFiles& files);

// In another order each epoch. The files are first copied, unpacked, into `work_folder`. Each pair takes 8
// bytes of memory.
std::unique_ptr<PairStream> shuffled_pairs(const ParallelFiles& files, uint64_t seed,
                                           const Path& work_folder);

}  // namespace tolka::corpus
