// Weights in the layout of group_layout.h that BITS, GROUP and OFFSETS name, expanded in registers to the
// kernel's 16-bit TYPE. It needs the Ampere tier.
#pragma once

#include "cuda/kernels/tensor_cores.cuh"

constexpr GroupLayout layout() {
  return {BITS, GROUP, OFFSETS != 0};
}

// A lane's 32 weights of a run: four steps of four pairs. The weights of a pair lie 16 bits apart.
class Run {
 public:
  Run() = default;
  __device__ Run(const char* row, int run, int lane)
      : low_(load_pack<4>(reinterpret_cast<const unsigned*>(row + layout().low_at(run, lane)))),
        set_(load_pack<kSetSize>(reinterpret_cast<const Element<TYPE>*>(row + layout().set_at(run, lane)))) {
    if (BITS > 4)
      high_ = load_pack<kHighWords>(reinterpret_cast<const unsigned*>(row + layout().high_at(run, lane)));
  }

  // A byte at the foot of a 16-bit float is a subnormal number, or one just above those, so one multiply-add
  // centres it exactly. It is then too small by kShrinkage, which the scales make up for.
  __device__ Pack<unsigned, 4> expand(int step) const {
    constexpr unsigned kLessMiddle = 0x8000 | (kIsHalf ? (BITS + 5) << 10 : (BITS + 120) << 7);
    const unsigned scale = twice(set_.at[step].bits);
    const unsigned offset = OFFSETS ? twice(set_.at[kSetSize - 4 + step].bits) : 0;
    Pack<unsigned, 4> pairs;
#pragma unroll
    for (int pair = 0; pair < 4; ++pair) {
      const int raised = BITS == 4 ? pair % 2 * 4 : 0;  // A smaller factor saves a shift.
      const unsigned factor = kIsHalf ? (30 - raised) << 10 : (254 - raised) << 7;
      const unsigned centred =
          multiply_add_pairs(integers(step, pair, raised), factor * kBoth, kLessMiddle * kBoth);
      pairs.at[pair] = multiply_add_pairs(centred, scale, offset);
    }
    return pairs;
  }

  // These fill an empty run. `integer` is from the middle on.
  __device__ void put(int step, int i, int integer) {
    const unsigned value = integer + (1 << (BITS - 1));
    const int pair = i / 2;
    const int half = i % 2 * 16;
    if (BITS == 8) {
      (pair < 2 ? low_.at[step] : high_.at[step % kHighWords]) |= value << (pair % 2 * 8 + half);
      return;
    }
    const int place = (4 * step + pair) * (BITS - 4);
    low_.at[step] |= (value & 15) << (4 * pair + half);
    high_.at[place / 16] |= value >> 4 << (place % 16 + half);
  }
  __device__ void put_scale(int step, float scale, float offset) {
    narrow(scale * kShrinkage, set_.at[step]);
    if (OFFSETS) narrow(offset, set_.at[kSetSize - 4 + step]);
  }
  __device__ void store(char* row, int run, int lane) const {
    store_pack(low_, reinterpret_cast<unsigned*>(row + layout().low_at(run, lane)));
    if (BITS > 4) store_pack(high_, reinterpret_cast<unsigned*>(row + layout().high_at(run, lane)));
    if (lane * 8 % GROUP == 0)
      store_pack(set_, reinterpret_cast<Element<TYPE>*>(row + layout().set_at(run, lane)));
  }

 private:
  static constexpr bool kIsHalf = TYPE == kFloat16;
  static constexpr float kShrinkage = kIsHalf ? 512 : 64;
  static constexpr unsigned kBoth = 0x10001;
  static constexpr int kHighWords = BITS > 4 ? BITS - 4 : 1;
  static constexpr int kSetSize = OFFSETS ? 8 : 4;

  __device__ static unsigned twice(unsigned short bits) {
    unsigned both;
    asm("mov.b32 %0, {%1, %1};" : "=r"(both) : "h"(bits));
    return both;
  }

  __device__ unsigned integers(int step, int pair, int raised) const {
    if (BITS == 8)
      return (pair < 2 ? low_.at[step] : high_.at[step % kHighWords]) >> (pair % 2 * 8) & 255 * kBoth;
    const unsigned low = low_.at[step] >> (4 * pair - raised) & (15 << raised) * kBoth;
    const int place = (4 * step + pair) * (BITS - 4);
    const unsigned high = high_.at[place / 16];
    return low | ((place % 16 < 4 ? high << (4 - place % 16) : high >> (place % 16 - 4)) &
                  ((1 << BITS) - 16) * kBoth);
  }

  Pack<unsigned, 4> low_ = {};
  Pack<unsigned, kHighWords> high_ = {};
  Pack<Element<TYPE>, kSetSize> set_ = {};
};

// For a kernel with a thread for each lane of each run.
struct RunPlace {
  __device__ explicit RunPlace(int cols) {
    const int runs = (cols + kRunInputs - 1) / kRunInputs;
    const unsigned index = blockIdx.x * blockDim.x + threadIdx.x;
    row = index / 4 / runs;
    run = index / 4 % runs;
    lane = index % 4;
  }

  __device__ int column(int step) const { return run * kRunInputs + 32 * step + 8 * lane; }

  int row;
  int run;
  int lane;
};
