#pragma once

#include <functional>
#include <optional>

#include "core/dtype.h"

namespace tolka::corpus {

// Called often during a long pass, on the caller's thread, with the pairs or tokens done and, if it is known,
// their share of the whole. It may be empty. What it throws ends the pass.
using Progress = std::function<void(Index done, std::optional<double> fraction)>;

}  // namespace tolka::corpus
