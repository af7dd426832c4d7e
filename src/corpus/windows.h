// A language model's examples. Window i has the `length` + 1 tokens from i * `length` on, and so `length`
// labels.
#pragma once

#include "corpus/batches.h"
#include "corpus/token_source.h"

namespace tolka::corpus {

// The examples of an epoch.
Index count_windows(const TokenSource& source, Index length);

// Batches of `sequences` windows, which run on across the ends of epochs. The order of windows depends only
// on their number and `seed`. Throws if the source is too short for one.
std::unique_ptr<Batches> window_batches(TokenSource source, uint64_t seed, Index length, Index sequences,
                                        Position start = {});

// The first `count` windows in order, or all there are. A source too short for one gives a shorter one.
std::vector<Example> first_windows(const TokenSource& source, Index length, Index count);

}  // namespace tolka::corpus
