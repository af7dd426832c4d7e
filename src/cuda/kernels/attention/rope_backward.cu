// A warp takes whole rows in turn, and a lane up to four pairs of each head, as in apply_rope.cu.

#include "cuda/kernels/prelude.cuh"
#include "cuda/kernels/training_arguments.h"

using T = Element<TYPE>;
constexpr int kHalf = HEAD_SIZE / 2;
constexpr int kTurned = ROTARY_SIZE / 2;
constexpr int kPairs = (kHalf + kWarp - 1) / kWarp;

// A lane's part of a head. Beyond the head it is zeros.
struct Head {
  float at[2 * kPairs];

  __device__ static int pair(int i) { return i / 2 * kWarp + threadIdx.x % kWarp; }
  __device__ static int column(int i) {
    return pair(i) < kTurned ? i % 2 * kTurned + pair(i) : pair(i) + (i % 2 == 0 ? kTurned : kHalf);
  }
  template <typename Value>
  __device__ static Head load(const Value* values) {
    Head head;
#pragma unroll
    for (int i = 0; i < 2 * kPairs; ++i) head.at[i] = pair(i) < kHalf ? widen(values[column(i)]) : 0;
    return head;
  }
  template <typename Value>
  __device__ void store(Value* values) const {
#pragma unroll
    for (int i = 0; i < 2 * kPairs; ++i) {
      if (pair(i) < kHalf) narrow(at[i], values[column(i)]);
    }
  }
  // `turn` has each pair's cosine and sine. With a direction of -1, it is the transpose.
  __device__ void rotate(const Head& turn, float direction) {
#pragma unroll
    for (int i = 0; i < 2 * kPairs; i += 2) {
      const float low = at[i];
      at[i] = low * turn.at[i] - at[i + 1] * turn.at[i + 1] * direction;
      at[i + 1] = at[i + 1] * turn.at[i] + low * turn.at[i + 1] * direction;
    }
  }
};

__device__ inline Head turn_at(const RopeArguments& f, int position) {
  const float* frequencies = position >= ops::kLongPosition ? f.long_frequencies : f.frequencies;
  Head turn;
#pragma unroll
  for (int i = 0; i < 2 * kPairs; i += 2) {
    const bool turns = frequencies != nullptr && Head::pair(i) < kTurned;
    sincosf(turns ? position % ops::kLongPosition * frequencies[Head::pair(i)] : 0, &turn.at[i + 1],
            &turn.at[i]);
    turn.at[i] *= turns ? f.factor : 1;
    turn.at[i + 1] *= f.factor;
  }
  return turn;
}

__device__ inline void norm_backward(const Head& x, const Head& gain, float epsilon, Head& gradient,
                                     Head& gain_sums) {
  float squares = 0;
  float products = 0;
#pragma unroll
  for (int i = 0; i < 2 * kPairs; ++i) {
    squares += x.at[i] * x.at[i];
    products += x.at[i] * gain.at[i] * gradient.at[i];
  }
  const float factor = rsqrtf(warp_sum(squares) / HEAD_SIZE + epsilon);
  const float projection = warp_sum(products) * factor / HEAD_SIZE;
#pragma unroll
  for (int i = 0; i < 2 * kPairs; ++i) {
    gain_sums.at[i] += x.at[i] * factor * gradient.at[i];
    gradient.at[i] = (gain.at[i] * gradient.at[i] - x.at[i] * factor * projection) * factor;
  }
}

extern "C" __global__ void rope_backward(RopeBackwardArguments a) {
  const RopeArguments& f = a.forward;
  const int warp = (blockIdx.x * blockDim.x + threadIdx.x) / kWarp;
  await_inputs();
  for (int of_keys = 0; of_keys < 2; ++of_keys) {
    const float* gains = of_keys ? f.key_gain : f.query_gain;
    const Head gain = gains != nullptr ? Head::load(gains) : Head{};
    Head gain_sums = {};
    for (int row = warp; row < f.rows; row += gridDim.x * blockDim.x / kWarp) {
      const Head turn = turn_at(f, f.positions[row]);
      for (int head = of_keys ? f.query_heads : 0; head < (of_keys ? f.all_heads : f.query_heads); ++head) {
        T* place = row_of<T>(a.gradient, row) + head * HEAD_SIZE;
        Head gradient = Head::load(place);
        if (!NORMS_LAST) gradient.rotate(turn, -1);
        if (gains != nullptr) {
          Head x = Head::load(row_of<T>(f.values, row) + head * HEAD_SIZE);
          if (NORMS_LAST) x.rotate(turn, 1);
          norm_backward(x, gain, f.epsilon, gradient, gain_sums);
        }
        if (NORMS_LAST) gradient.rotate(turn, -1);
        gradient.store(place);
      }
    }
    if (gains != nullptr) gain_sums.store(row_of<float>(a.gain_parts, warp) + of_keys * HEAD_SIZE);
  }
}
