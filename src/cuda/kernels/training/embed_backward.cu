// Sums in a fixed order with no sorting. A block owns the table's rows whose index is its own
// modulo the grid, and a thread some columns. Every warp scans all indices and lists the block's, in order;
// then it adds their gradients, with several loads in flight.

#include "cuda/kernels/prelude.cuh"
#include "cuda/kernels/training_arguments.h"

constexpr int kWarps = 4;
constexpr int kScan = 16;  // Indices that a lane has in flight.
constexpr int kInFlight = 16;
constexpr int kCapacity = 2 * kScan * kWarp;
using Floats = Pack<float, PACK>;

// One table row's sum, which stays in registers while the index stays the same.
struct Accumulator {
  const EmbedBackwardArguments& a;
  int column;
  int index;
  Floats sum;

  // No other thread adds to these values, so the order is fixed. This way of adding does not wait for them.
  __device__ void turn_to(int next) {
#pragma unroll
    for (int i = 0; i < PACK; ++i) {
      if (index >= 0) atomicAdd(row_of<float>(a.table_gradient, index) + column + i, sum.at[i]);
    }
    index = next;
    sum = {};
  }

  __device__ void add(const Pack<int, 2>* list, int count) {
    for (int first = 0; first < count; first += kInFlight) {
      Floats loaded[kInFlight];
#pragma unroll
      for (int k = 0; k < kInFlight; ++k) {
        if (first + k >= count) continue;
        const Pack<int, 2> item = list[first + k];
        loaded[k] = load_pack<PACK>((item.at[1] % 2 != 0 ? row_of<float>(a.merged, item.at[0])
                                                         : row_of<float>(a.output_gradient, item.at[0])) +
                                    column);
      }
#pragma unroll
      for (int k = 0; k < kInFlight; ++k) {
        if (first + k >= count) continue;
        if (list[first + k].at[1] / 2 != index) turn_to(list[first + k].at[1] / 2);
#pragma unroll
        for (int i = 0; i < PACK; ++i) sum.at[i] += a.scale * loaded[k].at[i];
      }
    }
  }
};

// The grid's width is a power of two.
extern "C" __global__ void __launch_bounds__(kWarps* kWarp, 4) embed_backward(EmbedBackwardArguments a) {
  __shared__ Pack<int, 2> lists[kWarps][kCapacity];  // Row and entry.
  await_inputs();
  const int lane = threadIdx.x % kWarp;
  const int column = (blockIdx.y * blockDim.x + threadIdx.x) * PACK;
  if (column - lane * PACK >= a.cols) return;
  Pack<int, 2>* list = lists[threadIdx.x / kWarp];
  Accumulator accumulator{a, column, -1, {}};
  int count = 0;
  for (int first = 0; first < a.rows; first += kScan * kWarp) {
    int entries[kScan];
#pragma unroll
    for (int k = 0; k < kScan; ++k)
      entries[k] = first + k * kWarp + lane < a.rows ? a.entries[first + k * kWarp + lane] : -1;
#pragma unroll
    for (int k = 0; k < kScan; ++k) {
      const bool owned = entries[k] >= 0 && (entries[k] >> 1 & (gridDim.x - 1)) == blockIdx.x;
      const unsigned owners = __ballot_sync(kAllLanes, owned);
      if (owned) list[count + __popc(owners & ((1U << lane) - 1))] = {{first + k * kWarp + lane, entries[k]}};
      count += __popc(owners);
    }
    if (count <= kCapacity / 2 && first + kScan * kWarp < a.rows) continue;
    __syncwarp();
    if (column < a.cols) accumulator.add(list, count);
    __syncwarp();
    count = 0;
  }
  accumulator.turn_to(-1);
}
