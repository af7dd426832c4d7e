// What every kernel uses. It needs no CUDA header and keeps to C++14 and to instructions of sm_60.
//
// A kernel's upper-case parameters are defined when it is compiled; manifest.cc lists them. Every kernel
// also gets TIER and EARLY_LAUNCH from its target (target.h), and tests those in place of __CUDA_ARCH__.
#pragma once

#include "cuda/kernels/arguments.h"

using namespace tolka;
using namespace tolka::cuda;

struct Half {
  unsigned short bits;
};
struct BFloat16 {
  unsigned short bits;
};

// Stored with 128 added, which makes it cheaper to expand.
struct Int8 {
  unsigned char bits;
};
struct Float8 {
  unsigned char bits;
};

template <int kType>
struct TypeOf {
  using type = float;
};
template <>
struct TypeOf<kFloat16> {
  using type = Half;
};
template <>
struct TypeOf<kBFloat16> {
  using type = BFloat16;
};
template <>
struct TypeOf<kInt8> {
  using type = Int8;
};
template <>
struct TypeOf<kFloat8> {
  using type = Float8;
};
template <int kType>
using Element = typename TypeOf<kType>::type;

__device__ inline float negative_infinity() {
  return __int_as_float(0xff800000);
}

constexpr float kLog2E = 1.44269504F;
// Where a running softmax starts. Minus infinity's difference from itself is not a number.
constexpr float kNoScore = -1e30F;

__device__ inline float power_of_two(float x) {
  float result;
  asm("ex2.approx.ftz.f32 %0, %1;" : "=f"(result) : "f"(x));
  return result;
}

// cap * tanh(x / cap). The hardware's tanh has too few digits for a cap of 50.
__device__ inline float soft_capped(float x, float cap) {
  return cap - __fdividef(2 * cap, power_of_two(x * (2 * kLog2E / cap)) + 1);
}

__device__ inline float widen(float value) {
  return value;
}
// By way of 2^23, as the converting instruction is slow.
__device__ inline float widen(Int8 value) {
  return __int_as_float(0x4b000000 | value.bits) - (8388608.0F + 128);
}
__device__ inline float widen(Half value) {
  float result;
  asm("cvt.f32.f16 %0, %1;" : "=f"(result) : "h"(value.bits));
  return result;
}
__device__ inline float widen(BFloat16 value) {
  return __uint_as_float(static_cast<unsigned>(value.bits) << 16);
}

// These bits in a float16 are worth 256 times less.
__device__ inline float widen(Float8 value) {
  return 256 * widen(Half{static_cast<unsigned short>(static_cast<signed char>(value.bits) * 128 & 0xbf80)});
}

constexpr float kLargestFloat8 = 448;

// It needs sm_89.
__device__ inline unsigned short float8_pair(float low, float high) {
  unsigned short pair;
  asm("cvt.rn.satfinite.e4m3x2.f32 %0, %1, %2;" : "=h"(pair) : "f"(high), "f"(low));
  return pair;
}

__device__ inline void narrow(float value, float& result) {
  result = value;
}
__device__ inline void narrow(float value, Half& result) {
  asm("cvt.rn.f16.f32 %0, %1;" : "=h"(result.bits) : "f"(value));
}
__device__ inline void narrow(float value, BFloat16& result) {
#if TIER >= 80
  asm("cvt.rn.bf16.f32 %0, %1;" : "=h"(result.bits) : "f"(value));
#else
  const unsigned bits = __float_as_uint(value);
  result.bits = value != value ? 0x7fc0 : (bits + 0x7fff + ((bits >> 16) & 1)) >> 16;
#endif
}

// kCount elements that move in as few accesses as can be.
template <typename T, int kCount>
struct alignas(sizeof(T) * kCount < 16 ? sizeof(T) * kCount : 16) Pack {
  T at[kCount];
};

template <int kCount, typename T>
__device__ inline Pack<T, kCount> load_pack(const T* source) {
  return *reinterpret_cast<const Pack<T, kCount>*>(source);
}
template <typename T, int kCount>
__device__ inline void store_pack(const Pack<T, kCount>& pack, T* target) {
  *reinterpret_cast<Pack<T, kCount>*>(target) = pack;
}
template <typename To, typename From, int kCount>
__device__ inline Pack<To, kCount> convert(const Pack<From, kCount>& pack) {
  Pack<To, kCount> result;
#pragma unroll
  for (int i = 0; i < kCount; ++i) narrow(widen(pack.at[i]), result.at[i]);
  return result;
}

template <typename T>
__device__ inline T* row_of(const Rows& rows, long long index) {
  return static_cast<T*>(rows.data) + index * rows.stride;
}

constexpr unsigned kAllLanes = 0xffffffffU;

// Over each group of kLanes neighbouring lanes. Every lane gets its group's result.
template <int kLanes = kWarp>
__device__ inline float warp_sum(float value) {
#pragma unroll
  for (int step = kLanes / 2; step > 0; step /= 2) value += __shfl_xor_sync(kAllLanes, value, step);
  return value;
}
template <int kLanes = kWarp>
__device__ inline float warp_max(float value) {
#pragma unroll
  for (int step = kLanes / 2; step > 0; step /= 2)
    value = fmaxf(value, __shfl_xor_sync(kAllLanes, value, step));
  return value;
}

// As __syncthreads(), for only the first kThreads of the block.
template <int kThreads>
__device__ inline void sync_first_threads() {
  asm volatile("bar.sync 1, %0;" ::"n"(kThreads) : "memory");
}

// From sm_90 on, a kernel may start while the one before it still runs. Until this call it may read weights
// and nothing else. The call also lets the next kernel start.
__device__ inline void await_inputs() {
#if EARLY_LAUNCH
  asm volatile("griddepcontrol.wait;\n\tgriddepcontrol.launch_dependents;" ::: "memory");
#endif
}

// For a short kernel: lets the next one start even before this one's inputs are there. What a kernel reads
// before await_inputs() must then be older than the last kernel that did not call this.
__device__ inline void let_next_start() {
#if EARLY_LAUNCH
  asm volatile("griddepcontrol.launch_dependents;");
#endif
}

// For a kernel between two GEMMs. The first has left its last rows in L2, and the other will
// start with the first rows.
__device__ inline unsigned block_from_end() {
  return gridDim.x - 1 - blockIdx.x;
}
