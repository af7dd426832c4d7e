// A language model's examples in llm.c's order. A sample is `sequences` windows that follow each other in one
// shard, and what is left at a shard's end is dropped.
#pragma once

#include "corpus/batches.h"
#include "corpus/shards.h"

namespace tolka::corpus {

struct SampleRules {
  Index length = 1;  // The labels of a window.
  Index sequences = 1;
  Index samples = 1;  // Of a batch.
  // With it, each epoch shuffles the shards, and each shard its samples, by MT19937.
  std::optional<uint32_t> seed;
};

// A position counts all samples so far, in epoch 0. Throws if a shard is too short for a sample.
std::unique_ptr<Batches> shard_batches(std::vector<Shard> shards, const SampleRules& rules,
                                       Position start = {});

}  // namespace tolka::corpus
