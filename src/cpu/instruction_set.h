#pragma once

#include "cpu/int8.h"

namespace tolka::cpu {

// Chooses the best instruction set that the processor has and that $TOLKA_CPU_ISA (portable, avx2 or avx512)
// allows, for the whole process's float kernels, and returns its int8 kernels.
Int8Kernels select_instruction_set();

}  // namespace tolka::cpu
