#pragma once

#include <string>
#include <vector>

#include "cpu/int8.h"

namespace tolka::cpu {

// The values that $TOLKA_CPU_ISA takes on this architecture, the slowest first.
std::vector<std::string> instruction_set_names();

// Chooses the best instruction set that the processor has and that $TOLKA_CPU_ISA allows, for the whole
// process's float kernels, and returns its int8 kernels.
Int8Kernels select_instruction_set();

}  // namespace tolka::cpu
