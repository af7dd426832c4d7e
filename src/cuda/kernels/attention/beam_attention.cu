// Self-attention in a decoding step of many hypotheses, whose heads have keys of their own. It takes 16-bit
// types, and a head size that divides kBeamColumns.
//
// Contexts are short, so the time goes to waiting for memory. A warp therefore takes several heads of one
// query, with eight columns for each lane, and needs so few registers that many warps wait together. A block
// takes the same heads of neighbouring queries: the beams of a request, which find most of their keys in L1.

#include "cuda/kernels/attention/relative_bias.cuh"

using T = Element<TYPE>;
using Columns = Pack<T, 8>;
constexpr int kWidth = HEADS * HEAD_SIZE;
constexpr int kParts = (kWidth + kBeamColumns - 1) / kBeamColumns;
constexpr int kInFlight = 4;

// A lane's part of one head. Scores are kept in base 2.
struct Head {
  Pack<float, 8> query;
  Pack<float, 8> sums = {};
  float largest = kNoScore;
  float total = 0;

  __device__ float score(const Columns& key) const {
    float sum = 0;
#pragma unroll
    for (int i = 0; i < 8; ++i) sum += query.at[i] * widen(key.at[i]);
    return warp_sum<HEAD_SIZE / 8>(sum);
  }

  __device__ void add(const float (&scores)[kInFlight], const Columns (&values)[kInFlight]) {
    const float before = largest;
#pragma unroll
    for (const float score : scores) largest = fmaxf(largest, score);
    const float factor = power_of_two(before - largest);
    total *= factor;
#pragma unroll
    for (float& sum : sums.at) sum *= factor;
#pragma unroll
    for (int k = 0; k < kInFlight; ++k) {
      const float weight = power_of_two(scores[k] - largest);
      total += weight;
#pragma unroll
      for (int i = 0; i < 8; ++i) sums.at[i] += weight * widen(values[k].at[i]);
    }
  }
};

extern "C" __global__ void __launch_bounds__(kAttentionWarps* kWarp, 7) beam_attention(AttentionArguments a) {
  await_inputs();
  const int lane = threadIdx.x % kWarp;
  const int index = blockIdx.x / kParts * kAttentionWarps + threadIdx.x / kWarp;
  if (index >= a.span_count) return;
  const ops::AttentionSpan span = a.spans[index];
  if (span.queries == 0) return;
  // Lanes beyond the last head repeat the first ones.
  const int column = (blockIdx.x % kParts * kBeamColumns + 8 * lane) % kWidth;
  const int position = span.keys - 1;
  const int begin = a.window > 0 ? max(0, span.keys - a.window) : 0;
  const int* slots = a.slots + span.first_key;
  int slot = slots[min(begin + lane, position)];
  const int own_slot = slots[position];
  const T* own = row_of<T>(a.new_kv, span.first_query) + column;
  const Columns own_key = load_pack<8>(own);
  Head head{convert<float>(load_pack<8>(row_of<T>(a.queries, span.first_query) + column))};
  head.sums = convert<float>(load_pack<8>(own + kWidth));
  store_pack(own_key, row_of<T>(a.kv, own_slot) + column);
  store_pack(convert<T>(head.sums), row_of<T>(a.kv, own_slot) + kWidth + column);
  const auto score = [&](const Columns& key, int distance) {
    return (head.score(key) * a.scale + (BIASED ? relative_bias(a, distance, column / HEAD_SIZE) : 0)) *
           kLog2E;
  };
  head.largest = score(own_key, 0);
  head.total = 1;

  for (int first = begin; first < position; first += kInFlight) {
    const int owner = (first - begin) % kWarp;  // The lane that has the first one's slot.
    Columns keys[kInFlight];
    Columns values[kInFlight];
#pragma unroll
    for (int k = 0; k < kInFlight; ++k) {
      // The last key stands in for those beyond it.
      const T* source =
          row_of<T>(a.kv, __shfl_sync(kAllLanes, slot, owner + min(k, position - 1 - first))) + column;
      keys[k] = load_pack<8>(source);
      values[k] = load_pack<8>(source + kWidth);
    }
    if (owner + kInFlight == kWarp) slot = slots[min(first + kInFlight + lane, position)];
    float scores[kInFlight];
#pragma unroll
    for (int k = 0; k < kInFlight; ++k) {
      const float any = score(keys[k], first + k - position);
      scores[k] = first + k < position ? any : negative_infinity();
    }
    head.add(scores, values);
  }
  const float inverse = __fdividef(1, head.total);
#pragma unroll
  for (float& sum : head.sums.at) sum *= inverse;
  store_pack(convert<T>(head.sums), row_of<T>(a.output, span.first_query) + column);
}
