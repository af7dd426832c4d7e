#pragma once

#include "decode/limits.h"
#include "decode/model_runner.h"
#include "decode/search.h"

namespace tolka::decode {

// Chunked prefill: gives the searches that have not begun to decode their part of each step.
class Prefill {
 public:
  // `prefixes` is null for a model with an encoder, whose keys and values depend on the source too.
  Prefill(const ops::Backend& backend, const BatchLimits& limits, PagePool& pages, PrefixCache* prefixes,
          ModelRunner& runner)
      : backend_(backend), limits_(limits), pages_(pages), prefixes_(prefixes), runner_(runner) {}

  void add(std::shared_ptr<Search> search);
  // Oldest first. Some may have left since the last step.
  const Searches& searches() const { return searches_; }

  // Adds chunks to the runner's step, which has `decoding_rows` so far, and returns whether there are any. A
  // search whose prompt ends gets a slot for its first decoding row, in the same step.
  bool add_chunks(Index decoding_rows);

 private:
  void adopt_prefix(Search& search);
  Index budget(Index decoding_rows) const;
  Index extend(Search& search, Index room, std::vector<int>& slots);

  const ops::Backend& backend_;
  const BatchLimits& limits_;
  PagePool& pages_;
  PrefixCache* prefixes_;
  ModelRunner& runner_;
  Searches searches_;
};

}  // namespace tolka::decode
