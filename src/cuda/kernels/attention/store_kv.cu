// Copies the 16-bit keys and values of this pass into their slots of the KV cache. The blocks of one column
// of the grid take a span, and their warps take its rows in turn. WIDTH is a multiple of 8.

#include "cuda/kernels/prelude.cuh"

extern "C" __global__ void store_kv(AttentionArguments a) {
  await_inputs();
  const ops::AttentionSpan span = a.spans[blockIdx.x];
  const int* slots = a.slots + span.first_key + span.keys - span.queries;
  const int warps = blockDim.x / kWarp;
  for (int row = blockIdx.y * warps + threadIdx.x / kWarp; row < span.queries; row += gridDim.y * warps) {
    const Half* source = row_of<Half>(a.new_kv, span.first_query + row);
    Half* target = row_of<Half>(a.kv, slots[row]);
#pragma unroll 4
    for (int column = threadIdx.x % kWarp * 8; column < WIDTH; column += kWarp * 8)
      store_pack(load_pack<8>(source + column), target + column);
  }
}
