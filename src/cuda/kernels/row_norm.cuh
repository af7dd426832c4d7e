#pragma once

#include "cuda/kernels/prelude.cuh"

// One row of kWidth floats, held in a warp's registers.
template <int kWidth>
class WarpRow {
  static constexpr int kPack = kWidth % 4 == 0 ? 4 : 1;
  static constexpr int kPacks = (kWidth / kPack + kWarp - 1) / kWarp;
  using Floats = Pack<float, kPack>;

 public:
  // A lane's part of another row.
  template <typename T>
  struct Part {
    Pack<T, kPack> packs[kPacks];
  };

  template <typename T>
  __device__ explicit WarpRow(const T* row) {
#pragma unroll
    for (int i = 0; i < kPacks; ++i)
      packs_[i] = inside(i) ? convert<float>(load_pack<kPack>(row + column(i))) : Floats{};
  }

  template <typename T>
  __device__ static Part<T> load(const T* row) {
    Part<T> part;
#pragma unroll
    for (int i = 0; i < kPacks; ++i)
      part.packs[i] = inside(i) ? load_pack<kPack>(row + column(i)) : Pack<T, kPack>{};
    return part;
  }

  // Adds each value times factor(its column).
  template <typename T, typename Factor>
  __device__ void add(const Part<T>& part, const Factor& factor) {
#pragma unroll
    for (int i = 0; i < kPacks * kPack; ++i)
      value(i) += widen(part.packs[i / kPack].at[i % kPack]) * factor(column(i / kPack) + i % kPack);
  }

  // Returns the mean and the inverse deviation.
  __device__ Pack<float, 2> normalize(const NormArguments& norm) {
    float sum = 0;
#pragma unroll
    for (int i = 0; i < kPacks * kPack; ++i) sum += value(i);
    const float mean = norm.centered ? warp_sum(sum) / kWidth : 0;
    float squares = 0;
#pragma unroll
    for (int i = 0; i < kPacks * kPack; ++i) {
      value(i) -= mean;
      if (inside(i / kPack)) squares += value(i) * value(i);
    }
    const float factor = rsqrtf(warp_sum(squares) / kWidth + norm.epsilon);
#pragma unroll
    for (int i = 0; i < kPacks; ++i) {
      if (!inside(i)) {
        packs_[i] = {};
        continue;
      }
      const Floats gain = load_pack<kPack>(norm.gain + column(i));
      const Floats bias = norm.bias != nullptr ? load_pack<kPack>(norm.bias + column(i)) : Floats{};
#pragma unroll
      for (int j = 0; j < kPack; ++j)
        packs_[i].at[j] = (packs_[i].at[j] * factor * gain.at[j] + bias.at[j]) * norm.scale;
    }
    return {{mean, factor}};
  }

  template <typename T>
  __device__ void store(T* row) const {
#pragma unroll
    for (int i = 0; i < kPacks; ++i) {
      if (inside(i)) store_pack(convert<T>(packs_[i]), row + column(i));
    }
  }

 private:
  __device__ static int column(int pack) {
    return (pack * kWarp + threadIdx.x % kWarp) * kPack;
  }
  __device__ static bool inside(int pack) {
    return kWidth % (kPack * kWarp) == 0 || column(pack) < kWidth;
  }
  __device__ float& value(int i) {
    return packs_[i / kPack].at[i % kPack];
  }

  Floats packs_[kPacks];
};
