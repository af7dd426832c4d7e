#pragma once

#include <memory>

#include "corpus/example_store.h"

namespace tolka::corpus {

// Batches of at least one example, and of as many as have `labels` labels and twice that many source tokens
// at most. They run on across the ends of epochs. The order of examples depends only on `pairs` and `seed`.
std::unique_ptr<Batches> pair_batches(std::shared_ptr<const ExampleStore> pairs, uint64_t seed, Index labels,
                                      Position start = {});

}  // namespace tolka::corpus
