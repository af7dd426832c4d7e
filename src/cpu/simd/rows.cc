#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "cpu/simd/rows.cc"
#include <hwy/foreach_target.h>

#include "cpu/simd/math-inl.h"

HWY_BEFORE_NAMESPACE();
namespace tolka::cpu::simd::HWY_NAMESPACE {

// The sum of term(vector, count) over a row, in four chains to hide the additions' latency.
template <typename Term>
HWY_INLINE float sum_over(const float* values, Index width, const Term& term) {
  Vector sums[4] = {splat(0), splat(0), splat(0), splat(0)};
  Index i = 0;
  for (; i + 4 * kLanes <= width; i += 4 * kLanes) {
#pragma GCC unroll 4
    for (Index j = 0; j < 4; ++j) sums[j] = sums[j] + term(load(values + i + j * kLanes));
  }
  for (; i < width; i += kLanes) {
    sums[0] = sums[0] + hn::IfThenElseZero(hn::FirstN(kFloats, HWY_MIN(width - i, kLanes)),
                                           term(load(values + i, width - i)));
  }
  return sum_of((sums[0] + sums[1]) + (sums[2] + sums[3]));
}

void normalize_row(const float* input, Index width, const ops::Norm& norm, float* output) {
  const auto count = static_cast<float>(width);
  const Vector mean = splat(norm.kind == ops::NormKind::kLayer
                                ? sum_over(input, width, [](Vector x) HWY_ATTR { return x; }) / count
                                : 0);
  const float variance =
      sum_over(input, width, [&](Vector x) HWY_ATTR { return (x - mean) * (x - mean); }) / count;
  const Vector factor = splat(norm.scale / std::sqrt(variance + norm.epsilon));
  const Vector scale = splat(norm.scale);
  const auto* gain = norm.gain.as<float>();
  const auto* bias = norm.bias.as<float>();
  for_each_vector(width, [&](Index i, Index lanes) HWY_ATTR {
    const Vector y = (load(input + i, lanes) - mean) * factor * load(gain + i, lanes);
    store(bias != nullptr ? hn::MulAdd(load(bias + i, lanes), scale, y) : y, output + i, lanes);
  });
}

void store_halves(const float* input, Index width, void* output) {
  for_each_vector(width, [&](Index i, Index lanes) HWY_ATTR {
    store(load(input + i, lanes), static_cast<hwy::float16_t*>(output) + i, lanes);
  });
}

void gate_row(const float* gate, const float* values, Index width, ops::Activation activation,
              float* output) {
  for_each_vector(width, [&](Index i, Index lanes) HWY_ATTR {
    store(activate(activation, load(gate + i, lanes)) * load(values + i, lanes), output + i, lanes);
  });
}

SoftmaxPart softmax_part(const float* values, Index count) {
  Vector tops[2] = {splat(-INFINITY), splat(-INFINITY)};
  Index i = 0;
  for (; i + 2 * kLanes <= count; i += 2 * kLanes) {
    tops[0] = hn::Max(tops[0], load(values + i));
    tops[1] = hn::Max(tops[1], load(values + i + kLanes));
  }
  if (i < count) tops[0] = hn::Max(tops[0], load(values + i));
  const float largest = largest_of(hn::Max(tops[0], tops[1]));
  if (largest == -INFINITY) return {largest, 0};
  return {largest,
          sum_over(values, count, [&](Vector x) HWY_ATTR { return exp_nonpositive(x - splat(largest)); })};
}

Index find_above(const float* values, Index first, Index count, float bar) {
  for (; first % kLanes != 0; ++first) {
    if (values[first] > bar) return first;
  }
  for (; first < count; first += kLanes) {
    const intptr_t lane = hn::FindFirstTrue(kFloats, load(values + first) > splat(bar));
    if (lane >= 0) return first + lane;
  }
  return count;
}

}  // namespace tolka::cpu::simd::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace tolka::cpu::simd {

HWY_EXPORT(normalize_row);
void normalize_row(const float* input, Index width, const ops::Norm& norm, float* output) {
  HWY_DYNAMIC_DISPATCH(normalize_row)(input, width, norm, output);
}

HWY_EXPORT(store_halves);
void store_row(const float* input, Index width, DType type, void* output) {
  if (type == DType::kFloat16) return HWY_DYNAMIC_DISPATCH(store_halves)(input, width, output);
  std::memcpy(output, input, width * sizeof(float));
}

HWY_EXPORT(gate_row);
void gate_row(const float* gate, const float* values, Index width, ops::Activation activation,
              float* output) {
  HWY_DYNAMIC_DISPATCH(gate_row)(gate, values, width, activation, output);
}

HWY_EXPORT(softmax_part);
SoftmaxPart softmax_part(const float* values, Index count) {
  return HWY_DYNAMIC_DISPATCH(softmax_part)(values, count);
}

HWY_EXPORT(find_above);
Index find_above(const float* values, Index first, Index count, float bar) {
  return HWY_DYNAMIC_DISPATCH(find_above)(values, first, count, bar);
}

}  // namespace tolka::cpu::simd
#endif
