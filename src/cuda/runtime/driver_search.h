#pragma once

#include <optional>

#include "cuda/runtime/driver.h"
#include "cuda/runtime/places.h"

namespace tolka::cuda {

enum class DriverFault {
  kNone,
  kMissing,
  kPlaceholder,
  kUnloadable,
  kStub,
  kTooOld,
  kNoDevice,
  kMismatch,       // Of the library and the kernel's module.
  kCompatibility,  // A forward-compatibility package, on a GPU that it is not for.
  kNotReady,       // The fabric manager has not started.
  kOther,
};

struct DriverSearch {
  std::vector<Candidate> candidates;
  std::optional<Driver> driver;  // Started.
  // Without a driver: the most telling fault, and the number of the candidate that has it.
  DriverFault fault = DriverFault::kMissing;
  size_t culprit = 0;

  // Why there is no driver.
  std::string cause() const;
};

// Takes the loader's libcuda.so.1, and goes on to the others if that one is no working driver.
DriverSearch find_driver(const Host& host);

}  // namespace tolka::cuda
