// A warp for each row, whose largest magnitude becomes the largest of WEIGHT_TYPE.

#include "cuda/kernels/prelude.cuh"

extern "C" __global__ void quantize_rows(QuantizedRowsArguments a) {
  constexpr float kLargest = WEIGHT_TYPE == kInt8 ? 127 : kLargestFloat8;
  await_inputs();
  const int row = blockIdx.x * (blockDim.x / kWarp) + threadIdx.x / kWarp;
  if (row >= a.rows) return;
  const auto* values = row_of<Element<TYPE>>(a.values, row);
  float largest = 0;
  float poison = 0;  // Not a number if any value is not finite.
  for (int i = threadIdx.x % kWarp; i < a.cols; i += kWarp) {
    largest = fmaxf(largest, fabsf(widen(values[i])));
    poison += widen(values[i]) * 0;
  }
  largest = warp_max(largest);
  poison = warp_sum(poison);
  const float factor = largest > 1e-30F ? kLargest / largest : 0;
  for (int i = threadIdx.x % kWarp; i < a.cols; i += kWarp) {
    const float value = widen(values[i]) * factor;
    row_of<unsigned char>(a.rounded, row)[i] =
        WEIGHT_TYPE == kInt8 ? __float2int_rn(value) + 128 : float8_pair(value, 0);
  }
  if (threadIdx.x % kWarp == 0) a.scales[row] = largest / kLargest + poison;
}
