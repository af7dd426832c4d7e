// A block takes kRows rows at a time, and a thread always the same few columns of them. So the three column
// sums stay in registers until the end, and each round costs one barrier, for the norm's two sums along each
// row.

#include "cuda/kernels/prelude.cuh"
#include "cuda/kernels/training_arguments.h"

constexpr int kWarps = THREADS / kWarp;
constexpr int kPacks = (WIDTH / PACK + THREADS - 1) / THREADS;  // Of a thread.
constexpr int kRows = kPacks == 1 ? 2 : 1;
using Floats = Pack<float, PACK>;

__device__ inline int column_of(int pack) {
  return (pack * THREADS + threadIdx.x) * PACK;
}

template <typename T>
__device__ inline Floats load_or_zeros(const Rows& rows, int row, int column, bool inside) {
  return inside && rows.data != nullptr ? convert<float>(load_pack<PACK>(row_of<T>(rows, row) + column))
                                        : Floats{};
}

// A thread's part of a row.
struct Share {
  Floats gradient[kPacks];  // Of the norm's output.
  Floats standard[kPacks];
  Floats carried[kPacks];
  float inverse_deviation;

  __device__ void load(const AddDropoutNormBackwardArguments& a, int row) {
    const Pack<float, 2> moments =
        NORMED && row < a.rows ? load_pack<2>(a.moments + 2 * row) : Pack<float, 2>{};
    inverse_deviation = moments.at[1];
#pragma unroll
    for (int p = 0; p < kPacks; ++p) {
      const bool inside = row < a.rows && column_of(p) < WIDTH;
      gradient[p] = load_or_zeros<Element<GRADIENT_TYPE>>(a.output_gradient, row, column_of(p), inside);
      const Floats wide = load_or_zeros<float>(a.wide_output_gradient, row, column_of(p), inside);
      standard[p] = load_or_zeros<float>(a.sum, row, column_of(p), NORMED && inside);
      carried[p] = load_or_zeros<float>(a.sum_gradient, row, column_of(p), inside);
#pragma unroll
      for (int i = 0; i < PACK; ++i) {
        gradient[p].at[i] = (gradient[p].at[i] + wide.at[i]) * (NORMED ? a.norm.scale : 1);
        standard[p].at[i] = (standard[p].at[i] - moments.at[0]) * inverse_deviation;
      }
    }
  }
};

extern "C" __global__ void __launch_bounds__(THREADS, 1024 / THREADS)
    add_dropout_norm_backward(AddDropoutNormBackwardArguments a) {
  __shared__ Pack<float, 2> row_sums[2][kRows][kWarps];  // Rounds take turns at the two halves.
  await_inputs();
  Floats gains[kPacks];
#pragma unroll
  for (int p = 0; p < kPacks; ++p)
    gains[p] = NORMED && column_of(p) < WIDTH ? load_pack<PACK>(a.norm.gain + column_of(p)) : Floats{};
  Floats sums[3][kPacks] = {};

  for (int first = blockIdx.x * kRows, half = 0; first < a.rows; first += gridDim.x * kRows, half ^= 1) {
    Share shares[kRows];
#pragma unroll
    for (int r = 0; r < kRows; ++r) shares[r].load(a, first + r);
#pragma unroll
    for (int r = 0; NORMED && r < kRows; ++r) {
      float total = 0;
      float projection = 0;
#pragma unroll
      for (int i = 0; i < kPacks * PACK; ++i) {
        float& gradient = shares[r].gradient[i / PACK].at[i % PACK];
        const float standard = shares[r].standard[i / PACK].at[i % PACK];
        sums[0][i / PACK].at[i % PACK] += gradient * standard;
        sums[1][i / PACK].at[i % PACK] += gradient;
        gradient *= gains[i / PACK].at[i % PACK];
        total += gradient;
        projection += gradient * standard;
      }
      const Pack<float, 2> both{{warp_sum(total), warp_sum(projection)}};
      if (threadIdx.x % kWarp == 0) row_sums[half][r][threadIdx.x / kWarp] = both;
    }
    if (NORMED) __syncthreads();
#pragma unroll
    for (int r = 0; r < kRows; ++r) {
      const int row = first + r;
      if (row >= a.rows) continue;
      float mean = 0;
      float projection = 0;
#pragma unroll
      for (int warp = 0; NORMED && warp < kWarps; ++warp) {
        const Pack<float, 2> both = row_sums[half][r][warp];
        mean += both.at[0];
        projection += both.at[1];
      }
      mean = a.norm.centered ? mean * (1.0F / WIDTH) : 0;
      projection *= 1.0F / WIDTH;
      const bool drops = a.dropout.keys != nullptr;
      const unsigned stream = drops ? a.dropout.stream(row) : 0;
#pragma unroll
      for (int p = 0; p < kPacks; ++p) {
        if (column_of(p) >= WIDTH) continue;
        Floats result = shares[r].gradient[p];
#pragma unroll
        for (int i = 0; i < PACK; ++i) {
          if (NORMED)
            result.at[i] = (result.at[i] - mean - shares[r].standard[p].at[i] * projection) *
                           shares[r].inverse_deviation;
          result.at[i] += shares[r].carried[p].at[i];
        }
        store_pack(result, row_of<float>(a.stream_gradient, row) + column_of(p));
        if (a.branch_gradient.data == nullptr) continue;
#pragma unroll
        for (int i = 0; i < PACK; ++i) {
          if (drops) result.at[i] *= a.dropout.factor_at(stream, column_of(p) + i);
          sums[2][p].at[i] += result.at[i];
        }
        store_pack(convert<Element<TYPE>>(result),
                   row_of<Element<TYPE>>(a.branch_gradient, row) + column_of(p));
      }
    }
  }
#pragma unroll
  for (int i = 0; i < 3 * kPacks; ++i) {
    if (column_of(i % kPacks) >= WIDTH) continue;
    store_pack(sums[i / kPacks][i % kPacks],
               a.parts + (blockIdx.x * 3 + i / kPacks) * WIDTH + column_of(i % kPacks));
  }
}
