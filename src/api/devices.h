#pragma once

#include <memory>

#include "ops/backend.h"
#include "tolka/load_options.h"

namespace tolka::api {

// Throws an OptionError for options that no machine could satisfy.
void check_load_options(const LoadOptions& options);

struct Device {
  std::unique_ptr<ops::Backend> backend;
  std::string remark;  // Why a GPU that is there was passed over; else empty.
};

// The last two say what Precision::kAuto stands for, on a GPU and on a CPU.
Device open_device(const LoadOptions& options, bool prefers_bfloat16, DType cpu_choice = DType::kInt8);

DType type_of(Precision precision, DType automatic);

}  // namespace tolka::api
