#pragma once

#include <functional>
#include <memory>

#include "corpus/batches.h"

namespace tolka::corpus {

// The same batches, prepared on a thread of their own: a few ahead, or as many as have `examples_ahead`. An
// error comes after the batches before it. While next() waits it asks `gives_up`, if there is one, and then
// returns nothing.
std::unique_ptr<Batches> prefetch(std::unique_ptr<Batches> batches, Index examples_ahead = 0,
                                  std::function<bool()> gives_up = {});

}  // namespace tolka::corpus
