// A thread for each row.

#include "cuda/kernels/prelude.cuh"

extern "C" __global__ void begin_step(BeginStepArguments a) {
  await_inputs();
  const int index = blockIdx.x * blockDim.x + threadIdx.x;
  if (index >= a.count) return;
  const ops::StepRow row = a.rows[index];
  if (row.beam_slot == ops::kNone) {
    a.tokens[index] = 0;
    return;
  }
  a.tokens[index] = row.token != ops::kNone ? row.token : a.beam_slots[row.beam_slot].token;
  a.slot_tokens[row.slot] = a.tokens[index];
  row_of<int>(a.slot_table, row.beam_slot)[a.positions[index]] = row.slot;
}
