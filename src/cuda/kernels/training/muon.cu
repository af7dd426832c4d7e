// The passes of Muon that only stream. They are one kernel, which is compiled once. A layer of the grid takes
// a matrix.

#include "cuda/kernels/prelude.cuh"
#include "cuda/kernels/training_arguments.h"

using T = Element<TYPE>;

template <typename Visit>
__device__ inline void for_each_element(long long size, const Visit& visit) {
#pragma unroll 4
  for (long long i = blockIdx.x * blockDim.x + threadIdx.x; i < size; i += gridDim.x * blockDim.x) visit(i);
}

extern "C" __global__ void __launch_bounds__(MuonArguments::kThreads) muon(MuonArguments a) {
  constexpr int kWarps = MuonArguments::kThreads / kWarp;
  await_inputs();
  float* __restrict__ values = a.buffer + (a.offsets != nullptr ? a.offsets[blockIdx.y] : 0);
  T* __restrict__ own = static_cast<T*>(a.stack) + blockIdx.y * a.size;
  float* __restrict__ parts = a.parts + blockIdx.y * gridDim.x * kWarps;
  float squares = 0;
  switch (a.pass) {
    case MuonPass::kLookAhead:
      return for_each_element(a.size, [&](long long i) { ops::look_ahead(a.scale, values[i], parts[i]); });
    case MuonPass::kMeasure:
      for_each_element(a.size, [&](long long i) { squares += values[i] * values[i]; });
      squares = warp_sum(squares);
      if (threadIdx.x % kWarp == 0) parts[blockIdx.x * kWarps + threadIdx.x / kWarp] = squares;
      return;
    case MuonPass::kGather: {
      for (int i = threadIdx.x % kWarp; i < gridDim.x * kWarps; i += kWarp) squares += parts[i];
      const float factor = ops::inverse_norm(warp_sum(squares));
      return for_each_element(a.size, [&](long long i) { narrow(values[i] * factor, own[i]); });
    }
    case MuonPass::kCombine: {
      const T* __restrict__ square = static_cast<const T*>(a.squares) + blockIdx.y * a.size;
      return for_each_element(a.size, [&](long long i) {
        const bool is_diagonal = static_cast<unsigned>(i) % (a.side + 1) == 0;
        narrow(ops::newton_schulz_factor(is_diagonal, widen(own[i]), widen(square[i])), own[i]);
      });
    }
    case MuonPass::kScatter:
      return for_each_element(a.size, [&](long long i) { values[i] = widen(own[i]) * a.scale; });
  }
}
