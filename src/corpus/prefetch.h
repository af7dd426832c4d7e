#pragma once

#include <memory>

#include "corpus/batches.h"

namespace tolka::corpus {

// The same batches, prepared a few ahead on a thread of their own. An error comes after the batches before
// it.
std::unique_ptr<Batches> prefetch(std::unique_ptr<Batches> batches);

}  // namespace tolka::corpus
