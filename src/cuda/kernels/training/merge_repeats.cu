// Before embed_backward.cu, whose time is that of the most frequent index. Within each run of kRun rows, the
// first with an index sums all that have it, and the others drop out. A warp for each row.

#include "cuda/kernels/prelude.cuh"
#include "cuda/kernels/training_arguments.h"

constexpr int kWords = 8;
constexpr int kRun = kWords * kWarp;
constexpr int kInFlight = 4;
using Floats = Pack<float, PACK>;

extern "C" __global__ void merge_repeats(EmbedBackwardArguments a) {
  await_inputs();
  const int row = blockIdx.x * (blockDim.x / kWarp) + threadIdx.x / kWarp;
  if (row >= a.rows) return;
  const int lane = threadIdx.x % kWarp;
  const int start = row / kRun * kRun;
  const int index = a.indices[row];
  unsigned matches[kWords];
  int first = row;
  int count = 0;
#pragma unroll
  for (int word = 0; word < kWords; ++word) {
    const int other = start + word * kWarp + lane;
    matches[word] = __ballot_sync(kAllLanes, other < a.rows && a.indices[other] == index);
    if (matches[word] != 0) first = min(first, start + word * kWarp + __ffs(matches[word]) - 1);
    count += __popc(matches[word]);
  }
  const bool stays = first == row && index >= 0 && index != a.frozen;
  if (lane == 0) a.entries[row] = stays ? 2 * index + (count > 1 ? 1 : 0) : -1;
  if (!stays || count == 1) return;

  for (int column = lane * PACK; column < a.cols; column += kInFlight * kWarp * PACK) {
    Floats sums[kInFlight] = {};
#pragma unroll
    for (int word = 0; word < kWords; ++word) {
      for (unsigned left = matches[word]; left != 0; left &= left - 1) {
        const float* source = row_of<float>(a.output_gradient, start + word * kWarp + __ffs(left) - 1);
#pragma unroll
        for (int k = 0; k < kInFlight; ++k) {
          const int place = column + k * kWarp * PACK;
          const Floats values = place < a.cols ? load_pack<PACK>(source + place) : Floats{};
#pragma unroll
          for (int i = 0; i < PACK; ++i) sums[k].at[i] += values.at[i];
        }
      }
    }
#pragma unroll
    for (int k = 0; k < kInFlight; ++k) {
      const int place = column + k * kWarp * PACK;
      if (place < a.cols) store_pack(sums[k], row_of<float>(a.merged, row) + place);
    }
  }
}
