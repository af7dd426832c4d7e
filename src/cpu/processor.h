#pragma once

#include <string>
#include <vector>

namespace tolka::cpu {

struct Processor {
  std::string name;
  std::string architecture;  // x86_64 or aarch64.
  // The vector extensions that both it and the operating system support, such as avx2 or dotprod.
  std::vector<std::string> features;
  std::string kernels;  // Those in use, within the limit of $TOLKA_CPU_ISA.
  int cores;            // Those that this process may use.
};

// Throws if $TOLKA_CPU_ISA names no instruction set of this architecture.
Processor describe_processor();

// Processor::features.
const std::vector<std::string>& processor_features();

}  // namespace tolka::cpu
