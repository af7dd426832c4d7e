#pragma once

#include <memory>
#include <string>

#include "core/dtype.h"
#include "cuda/runtime/driver.h"

namespace tolka::cuda {

// Owns one of the driver's handles.
template <typename Handle>
using Owned = std::shared_ptr<std::remove_pointer_t<Handle>>;

// A GPU, as a driver describes it.
struct Card {
  int device = 0;
  std::string name;
  int capability = 0;  // 90 for sm_90.
  int multiprocessors = 0;
  Index memory_bytes = 0;

  static int count(const Driver& driver);
  static Card describe(const Driver& driver, int number);

  // Makes its context current on this thread. Throws if the card is too old. `driver` must outlast the
  // result.
  Owned<Context> enter(const Driver& driver) const;
};

}  // namespace tolka::cuda
