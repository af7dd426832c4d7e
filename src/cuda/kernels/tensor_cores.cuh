// The instructions around mma.sync, for the kernel's 16-bit TYPE. Turing lacks some, and makes do with
// others.
#pragma once

#include "cuda/kernels/prelude.cuh"

#if TYPE == 1
#define TYPE_NAME "f16"
#else
#define TYPE_NAME "bf16"
#endif

// In bfloat16 it needs the Ampere tier.
__device__ inline unsigned multiply_add_pairs(unsigned a, unsigned b, unsigned c) {
  unsigned pair;
  asm("fma.rn." TYPE_NAME "x2 %0, %1, %2, %3;" : "=r"(pair) : "r"(a), "r"(b), "r"(c));
  return pair;
}

// Known to the compiler to be the same in the whole warp.
__device__ inline int warp_index() {
  return __shfl_sync(kAllLanes, threadIdx.x / kWarp, 0);
}

__device__ inline unsigned shared_address(const void* pointer) {
  unsigned address;
  asm("{ .reg .u64 wide; cvta.to.shared.u64 wide, %1; cvt.u32.u64 %0, wide; }"
      : "=r"(address)
      : "l"(pointer));
  return address;
}

// Where a chunk of 16 bytes lies in a tile of kLines lines. The tile is cut into panels of eight chunks, and
// a line's chunks are permuted by its number, so that no way of reading them meets a bank twice.
template <int kLines>
__device__ inline unsigned swizzled(int line, int index) {
  return index / 8 * kLines * 128 + line * 128 + ((index ^ line) & 7) * 16;
}

// Starts to copy 8 or 16 bytes to shared memory, or zeros unless `inside`. `source` is valid either way.
template <int kBytes>
__device__ inline void start_copy(unsigned target, const void* source, bool inside) {
#if TIER >= 80
  if (kBytes == 16) {
    asm volatile("cp.async.cg.shared.global [%0], [%1], 16, %2;" ::"r"(target), "l"(source),
                 "r"(inside ? 16 : 0));
  } else {
    asm volatile("cp.async.ca.shared.global [%0], [%1], 8, %2;" ::"r"(target), "l"(source),
                 "r"(inside ? 8 : 0));
  }
#else
  Pack<unsigned, kBytes / 4> words = {};
  if (inside) words = load_pack<kBytes / 4>(static_cast<const unsigned*>(source));
#pragma unroll
  for (int i = 0; i < kBytes / 4; i += 2)
    asm volatile("st.shared.v2.b32 [%0], {%1, %2};" ::"r"(target + 4 * i), "r"(words.at[i]),
                 "r"(words.at[i + 1]));
#endif
}

// Waits for this thread's copies.
__device__ inline void finish_copies() {
#if TIER >= 80
  asm volatile("cp.async.wait_all;" ::: "memory");
#endif
}

__device__ inline unsigned pack_pair(float low, float high) {
#if TIER >= 80
  unsigned pair;
  asm("cvt.rn." TYPE_NAME "x2.f32 %0, %1, %2;" : "=r"(pair) : "f"(high), "f"(low));
  return pair;
#else
  const auto pair = convert<Element<TYPE> >(Pack<float, 2>{{low, high}});
  return pair.at[0].bits | static_cast<unsigned>(pair.at[1].bits) << 16;
#endif
}

__device__ inline float half_of_pair(unsigned pair, int half) {
  if (TYPE == kBFloat16) return __uint_as_float(half == 0 ? pair << 16 : pair & 0xffff0000U);
  return widen(Half{static_cast<unsigned short>(pair >> 16 * half)});
}

// For wgmma: a tile that is swizzled<kLines>.
template <int kLines = 64>
__device__ inline unsigned long long describe_tile(unsigned address) {
  constexpr unsigned long long kGroupBytes = 8 * 128;
  constexpr unsigned long long kPanelBytes = kLines * 128;
  return 1ULL << 62 | kGroupBytes / 16 << 32 | kPanelBytes / 16 << 16 | (address & 0x3ffff) / 16;
}

// Four matrices of 8 x 8. Each lane gives the address of one row.
template <bool kTransposed>
__device__ inline void load_matrices(unsigned (&result)[4], unsigned address) {
  if (kTransposed) {
    asm volatile("ldmatrix.sync.aligned.m8n8.x4.trans.shared.b16 {%0, %1, %2, %3}, [%4];"
                 : "=r"(result[0]), "=r"(result[1]), "=r"(result[2]), "=r"(result[3])
                 : "r"(address));
  } else {
    asm volatile("ldmatrix.sync.aligned.m8n8.x4.shared.b16 {%0, %1, %2, %3}, [%4];"
                 : "=r"(result[0]), "=r"(result[1]), "=r"(result[2]), "=r"(result[3])
                 : "r"(address));
  }
}

// 16 x 8 sums over a depth of 16. `low` and `high` are the right factor's halves of that depth.
__device__ inline void multiply_add(float (&sums)[4], const unsigned (&left)[4], unsigned low,
                                    unsigned high) {
#if TIER >= 80
  asm("mma.sync.aligned.m16n8k16.row.col.f32." TYPE_NAME "." TYPE_NAME
      ".f32 {%0, %1, %2, %3}, {%4, %5, %6, %7}, {%8, %9}, {%0, %1, %2, %3};"
      : "+f"(sums[0]), "+f"(sums[1]), "+f"(sums[2]), "+f"(sums[3])
      : "r"(left[0]), "r"(left[1]), "r"(left[2]), "r"(left[3]), "r"(low), "r"(high));
#else
  asm("mma.sync.aligned.m16n8k8.row.col.f32.f16.f16.f32 {%0, %1, %2, %3}, {%4, %5}, {%8}, {%0, %1, %2, %3};\n"
      "mma.sync.aligned.m16n8k8.row.col.f32.f16.f16.f32 {%0, %1, %2, %3}, {%6, %7}, {%9}, {%0, %1, %2, %3};"
      : "+f"(sums[0]), "+f"(sums[1]), "+f"(sums[2]), "+f"(sums[3])
      : "r"(left[0]), "r"(left[1]), "r"(left[2]), "r"(left[3]), "r"(low), "r"(high));
#endif
}
