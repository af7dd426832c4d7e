// From groups to TYPE, for a general GEMM.

#include "cuda/kernels/gemm/groups.cuh"

extern "C" __global__ void expand_groups(QuantizedRowsArguments a) {
  await_inputs();
  const RunPlace place(a.cols);
  if (place.row >= a.rows) return;
  const Run run(row_of<char>(a.rounded, place.row), place.run, place.lane);
#pragma unroll
  for (int step = 0; step < 4; ++step) {
    if (place.column(step) >= a.cols) continue;
    store_pack(run.expand(step),
               reinterpret_cast<unsigned*>(row_of<Element<TYPE>>(a.values, place.row) + place.column(step)));
  }
}
