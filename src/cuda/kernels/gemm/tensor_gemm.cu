// A general GEMM on tensor cores. The block's WARPS warps stand in two rows, and each holds its part of
// the tile as squares of 16 x 16 sums. With several STAGES, slices are copied to shared memory in the
// background; with one, the next slice waits in registers. In the end the sums pass through shared memory, so
// that they leave in whole lines.

#include "cuda/kernels/gemm/gemm.cuh"
#include "cuda/kernels/tensor_cores.cuh"

constexpr int kThreads = WARPS * kWarp;
constexpr int kDepth = kTensorGemmDepth;
constexpr int kWarpRows = TILE / 2;
constexpr int kWarpColumns = TILE / (WARPS / 2);
constexpr int kSliceBytes = tensor_gemm_slice_bytes(TILE, TIER);
constexpr int kSpillStride = kWarpColumns + 8;

template <bool kTransposed>
using Operand = GemmOperand<kTransposed, kDepth, 8, kThreads>;

#if TIER >= 75

template <bool kTransposed>
__device__ inline unsigned offset_of(int line, int index) {
  return swizzled<Operand<kTransposed>::kLines>(line, index);
}

// 16 rows of a factor over a depth of 16: the upper and lower rows of the first half, then of the second.
struct Fragment {
  unsigned at[4];

  template <bool kTransposed, bool kLeft>
  __device__ void load(unsigned slice, int row, int k) {
    const int lane = threadIdx.x % kWarp;
    const int line = kTransposed ? k + lane % 8 + lane / 16 * 8 : row + lane % 16;
    const int index = kTransposed ? row / 8 + lane / 8 % 2 : k / 8 + lane / 16;
    load_matrices<kTransposed>(at, slice + offset_of<kTransposed>(line, index));
  }
};

struct Square {
  float at[2][4];

  __device__ void add(const Fragment& left, const Fragment& right) {
    multiply_add(at[0], left.at, right.at[0], right.at[2]);
    multiply_add(at[1], left.at, right.at[1], right.at[3]);
  }
  __device__ void spill(float* target) const {
    target += threadIdx.x % kWarp / 4 * kSpillStride + threadIdx.x % 4 * 2;
#pragma unroll
    for (int i = 0; i < 4; ++i) {
      store_pack(Pack<float, 2>{{at[i / 2][i % 2 * 2], at[i / 2][i % 2 * 2 + 1]}},
                 target + i % 2 * 8 * kSpillStride + i / 2 * 8);
    }
  }
};

#else  // Volta has wmma alone, which keeps its layout in registers to itself and reads only evenly spaced
       // lines.

#define EIGHT(kind, at) \
  kind(at[0]), kind(at[1]), kind(at[2]), kind(at[3]), kind(at[4]), kind(at[5]), kind(at[6]), kind(at[7])
#define FIRST_EIGHT "{%0, %1, %2, %3, %4, %5, %6, %7}"
#if INPUT_TRANSPOSED
#define LEFT_ORDER "col"
#else
#define LEFT_ORDER "row"
#endif
#if WEIGHTS_TRANSPOSED
#define RIGHT_ORDER "row"
#else
#define RIGHT_ORDER "col"
#endif

template <bool kTransposed>
__device__ inline unsigned offset_of(int line, int index) {
  return (line * (Operand<kTransposed>::kChunks + 1) + index) * 16;
}

struct Fragment {
  unsigned at[8];

  template <bool kTransposed, bool kLeft>
  __device__ void load(unsigned slice, int row, int k) {
    const unsigned address =
        slice + offset_of<kTransposed>(kTransposed ? k : row, (kTransposed ? row : k) / 8);
    const int stride = offset_of<kTransposed>(1, 0) / sizeof(T);
    if (kLeft) {
      asm volatile("wmma.load.a.sync.aligned." LEFT_ORDER ".m16n16k16.shared.f16 " FIRST_EIGHT ", [%8], %9;"
                   : EIGHT("=r", at)
                   : "r"(address), "r"(stride));
    } else {
      asm volatile("wmma.load.b.sync.aligned." RIGHT_ORDER ".m16n16k16.shared.f16 " FIRST_EIGHT ", [%8], %9;"
                   : EIGHT("=r", at)
                   : "r"(address), "r"(stride));
    }
  }
};

struct Square {
  float at[8];

  __device__ void add(const Fragment& left, const Fragment& right) {
    asm("wmma.mma.sync.aligned." LEFT_ORDER "." RIGHT_ORDER ".m16n16k16.f32.f32 " FIRST_EIGHT
        ", {%8, %9, %10, %11, %12, %13, %14, %15}, {%16, %17, %18, %19, %20, %21, %22, %23}, " FIRST_EIGHT ";"
        : EIGHT("+f", at)
        : EIGHT("r", left.at), EIGHT("r", right.at));
  }
  __device__ void spill(float* target) const {
    asm volatile("wmma.store.d.sync.aligned.row.m16n16k16.shared.f32 [%8], " FIRST_EIGHT ", %9;"
                 :
                 : EIGHT("f", at), "r"(shared_address(target)), "r"(kSpillStride)
                 : "memory");
  }
};

#endif

struct WarpSums {
  Square squares[kWarpRows / 16][kWarpColumns / 16];

  // In the tile.
  __device__ static int first_row() { return threadIdx.x / kWarp % 2 * kWarpRows; }
  __device__ static int first_column() { return threadIdx.x / kWarp / 2 * kWarpColumns; }

  // `stage` holds a slice of each factor.
  __device__ void add(unsigned stage) {
#pragma unroll
    for (int k = 0; k < kDepth; k += 16) {
      Fragment right[kWarpColumns / 16];
#pragma unroll
      for (int j = 0; j < kWarpColumns / 16; ++j)
        right[j].load<WEIGHTS_TRANSPOSED, false>(stage + kSliceBytes, first_column() + 16 * j, k);
#pragma unroll
      for (int i = 0; i < kWarpRows / 16; ++i) {
        Fragment left;
        left.load<INPUT_TRANSPOSED, true>(stage, first_row() + 16 * i, k);
#pragma unroll
        for (int j = 0; j < kWarpColumns / 16; ++j) squares[i][j].add(left, right[j]);
      }
    }
  }

  __device__ void store(const GemmArguments& a, const Corner& corner, float* scratch) const {
    constexpr int kCount = 16 / sizeof(Output);
    constexpr int kLanes = kWarpColumns / kCount;  // Of a row.
    float* spilled = scratch + threadIdx.x / kWarp * 16 * kSpillStride;
    const int column = threadIdx.x % kLanes * kCount;
#pragma unroll
    for (int i = 0; i < kWarpRows / 16; ++i) {
#pragma unroll
      for (int j = 0; j < kWarpColumns / 16; ++j) squares[i][j].spill(spilled + 16 * j);
      __syncwarp();
#pragma unroll
      for (int top = 0; top < 16; top += kWarp / kLanes) {
        const int row = top + threadIdx.x % kWarp / kLanes;
        finish(a, corner.row + first_row() + 16 * i + row, corner.column + first_column() + column,
               load_pack<kCount>(spilled + row * kSpillStride + column));
      }
      __syncwarp();
    }
  }
};

template <bool kTransposed>
__device__ inline void start_slice(const Operand<kTransposed>& factor, int k, unsigned slice) {
#pragma unroll
  for (int i = 0; i < Operand<kTransposed>::kEach; ++i) {
    const bool inside = factor.present(i, k) > 0;
    start_copy<16>(slice + offset_of<kTransposed>(factor.line(i), factor.index()),
                   inside ? factor.source(i, k) : factor.matrix.data, inside);
  }
}

template <bool kTransposed>
__device__ inline void stage_slice(const Operand<kTransposed>& factor, char* slice) {
#pragma unroll
  for (int i = 0; i < Operand<kTransposed>::kEach; ++i)
    store_pack(factor.held[i],
               reinterpret_cast<T*>(slice + offset_of<kTransposed>(factor.line(i), factor.index())));
}

extern "C" __global__ void __launch_bounds__(kThreads) tensor_gemm(GemmArguments a) {
  extern __shared__ __align__(128) char stages[];
  const unsigned base = shared_address(stages);
  const Corner corner(a);
  Operand<INPUT_TRANSPOSED> input(a.input, corner.row, a.rows, a.inputs);
  Operand<WEIGHTS_TRANSPOSED> weights(a.weights, corner.column, a.outputs, a.inputs);
  WarpSums sums = {};
  await_inputs();
#if STAGES > 1
  const auto stage_of = [base](int step) { return base + step % STAGES * 2 * kSliceBytes; };
  const auto fetch = [&](int step) {
    if (step * kDepth < a.inputs) {
      start_slice(input, step * kDepth, stage_of(step));
      start_slice(weights, step * kDepth, stage_of(step) + kSliceBytes);
    }
    asm volatile("cp.async.commit_group;" ::: "memory");
  };
#pragma unroll
  for (int step = 0; step < STAGES - 1; ++step) fetch(step);
  for (int step = 0; step * kDepth < a.inputs; ++step) {
    asm volatile("cp.async.wait_group %0;" ::"n"(STAGES - 2) : "memory");
    __syncthreads();
    fetch(step + STAGES - 1);
    sums.add(stage_of(step));
  }
  __syncthreads();
#else
  input.read(0);
  weights.read(0);
  for (int k = 0; k < a.inputs; k += kDepth) {
    stage_slice(input, stages);
    stage_slice(weights, stages + kSliceBytes);
    __syncthreads();
    input.read(k + kDepth);
    weights.read(k + kDepth);
    sums.add(base);
    __syncthreads();
  }
#endif
  sums.store(a, corner, reinterpret_cast<float*>(stages));
}
