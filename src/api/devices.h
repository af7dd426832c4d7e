#pragma once

#include <memory>

#include "ops/backend.h"
#include "tolka/load_options.h"

namespace tolka::api {

// Throws an OptionError for options that no machine could satisfy.
void check_load_options(const LoadOptions& options);

// The single devices that a name such as "cuda:0,1" stands for.
std::vector<std::string> split_devices(const std::string& name);

struct Device {
  std::unique_ptr<ops::Backend> backend;
  std::string remark;  // Why a GPU that is there was passed over; else empty.
};

// Of a single device. The last two say what Precision::kAuto stands for, on a GPU and on a CPU.
Device open_device(const LoadOptions& options, bool prefers_bfloat16, DType cpu_choice = DType::kInt8);

DType type_of(Precision precision, DType automatic);

}  // namespace tolka::api
