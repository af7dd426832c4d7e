// A thread for each row.

#include "cuda/kernels/prelude.cuh"

extern "C" __global__ void begin_step(BeginStepArguments a) {
  await_inputs();
  const int index = blockIdx.x * blockDim.x + threadIdx.x;
  if (index >= a.count) return;
  const ops::StepRow row = a.rows[index];
  if (row.lane == ops::kNone) {
    a.tokens[index] = 0;
    return;
  }
  a.tokens[index] = row.token != ops::kNone ? row.token : a.lanes[row.lane].token;
  a.cell_tokens[row.cell] = a.tokens[index];
  row_of<int>(a.history, row.lane)[a.positions[index]] = row.cell;
}
