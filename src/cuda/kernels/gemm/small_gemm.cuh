// What the two kernels share that compute a whole linear layer for a few rows, where launches and latency
// cost more than arithmetic.
//
// A block first fetches all its weights into registers, which overlaps the kernel before it. A float32 input
// is normalised by every block for itself, into shared memory; any other is read where it lies. INPUTS fills
// whole packs of 16 bytes.
#pragma once

#include "cuda/kernels/activations.cuh"
#include "cuda/kernels/row_norm.cuh"

using T = Element<TYPE>;
using Weight = Element<WEIGHT_TYPE>;
constexpr int kPack = 16 / sizeof(T);
constexpr int kSums = GATED ? 2 * COLUMNS : COLUMNS;

// Each layer of the grid takes ROWS rows of its own.
__device__ inline int first_row() {
  return blockIdx.y * ROWS;
}
__device__ inline int count_rows(const GemmArguments& a) {
  return min(ROWS, a.rows - first_row());
}

// Each of these is made before await_inputs(), and used after it.

class Input {
 public:
  __device__ explicit Input(const GemmArguments& a) : a_(a), norm_(a.norm) {
#if KEEPS_NORM
    __shared__ Pack<float, 4> kept[2][INPUTS / 4];
    if (a.norm.gain == nullptr) return;
    for (int i = threadIdx.x; i < INPUTS / 4; i += WARPS * kWarp) {
      kept[0][i] = load_pack<4>(a.norm.gain + 4 * i);
      kept[1][i] = a.norm.bias != nullptr ? load_pack<4>(a.norm.bias + 4 * i) : Pack<float, 4>{};
    }
    norm_.gain = kept[0][0].at;
    norm_.bias = kept[1][0].at;
    __syncthreads();
#endif
  }

  __device__ Rows read() const {
#if STAGED
    constexpr int kStride = INPUTS + kStagedRowGap / sizeof(T);
    __shared__ Pack<T, kPack> staged[ROWS][kStride / kPack];
    for (int index = threadIdx.x / kWarp; index < count_rows(a_); index += WARPS) {
      WarpRow<INPUTS> row(row_of<float>(a_.input, first_row() + index));
      if (norm_.gain != nullptr) row.normalize(norm_);
      row.store(staged[index][0].at);
      if (blockIdx.x == 0 && a_.normalized.data != nullptr)
        row.store(row_of<float>(a_.normalized, first_row() + index));
    }
    __syncthreads();
    return {staged, kStride};
#else
    return {row_of<T>(a_.input, first_row()), a_.input.stride};
#endif
  }

 private:
  const GemmArguments& a_;
  NormArguments norm_;
};

// The one output that a thread finishes, if it lies within the matrix.
class Result {
 public:
  __device__ Result(const GemmArguments& a, int row, int column)
      : a_(a),
        row_(first_row() + row),
        column_(column),
        is_inside_(row < count_rows(a) && column < a.outputs) {
#pragma unroll
    for (int i = 0; i < (GATED ? 2 : 1); ++i) {
      biases_[i] = is_inside_ && a.bias != nullptr ? a.bias[i * a.outputs + column] : 0;
      scales_[i] = is_inside_ && is_scaled(WEIGHT_TYPE) ? a.scales[i * a.outputs + column] : 1;
    }
  }

  __device__ bool is_inside() const {
    return is_inside_;
  }

  __device__ void fetch_residual() {
    residual_ = is_inside_ && a_.residual.data != nullptr ? row_of<float>(a_.residual, row_)[column_] : 0;
  }

  __device__ void store(float sum, float gate_sum) const {
    const float value = activated<ACTIVATION>(biases_[0] + sum * scales_[0]) *
                        (GATED ? biases_[1] + gate_sum * scales_[1] : 1);
    narrow(value + residual_, row_of<Element<OUTPUT_TYPE>>(a_.output, row_)[column_]);
  }

 private:
  const GemmArguments& a_;
  int row_;
  int column_;
  bool is_inside_;
  float biases_[2];
  float scales_[2];
  float residual_;
};

// The weights of an output, or of its gate.
__device__ inline const Weight* weights_of(const GemmArguments& a, int column, bool of_gate) {
  return row_of<Weight>(a.weights, min(column, a.outputs - 1) + (of_gate ? a.outputs : 0));
}
