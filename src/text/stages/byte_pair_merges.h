#pragma once

#include <cstdint>
#include <vector>

#include "text/tokenizer.h"

namespace tolka::text {

struct Merge {
  int32_t left = -1;
  int32_t right = -1;
  int32_t joined = -1;
};

// The rules of byte-pair encoding, over ids: what the first symbols stand for is the caller's affair.
class BytePairMerges {
 public:
  // Memory that one thread reuses from word to word.
  class Workspace {
    friend class BytePairMerges;

    struct Link {
      int32_t previous;
      int32_t next;
      int32_t rank;  // Of the merge with the next symbol, or -1.
    };

    std::vector<Link> links_;
    std::vector<uint64_t> queue_;  // A heap of ranks, each with a position in its low half.
  };

  // In order of priority. A pair that is listed twice has its later place.
  explicit BytePairMerges(std::vector<Merge> merges);

  // Joins neighbours until no rule fits: the best rule first, and the leftmost pair first. Takes n log n
  // time.
  void apply(Tokens& word, Workspace& workspace) const;

 private:
  size_t slot_of(int32_t left, int32_t right) const;

  std::vector<Merge> merges_;
  std::vector<int32_t> ranks_;  // An open hash table of places in merges_; -1 marks a free slot.
};

}  // namespace tolka::text
