#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "cpu/simd/rows.cc"
#include <hwy/foreach_target.h>

#include "cpu/blocks/gemm.h"
#include "cpu/simd/math-inl.h"

HWY_BEFORE_NAMESPACE();
namespace tolka::cpu::simd::HWY_NAMESPACE {

Target target() {
  return {kLanes, kIsNeon || (HWY_ARCH_X86 && HWY_TARGET <= HWY_AVX2)};
}

Moments normalize_row(const float* input, Index width, const ops::Norm& norm, float* output) {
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
  return {hn::GetLane(mean), 1 / std::sqrt(variance + norm.epsilon)};
}

void quantize_groups(const float* input, Index width, int8_t* row) {
  constexpr hn::Rebind<int8_t, Floats> kBytes;
  auto* scales = reinterpret_cast<GroupScales*>(row + width);
  for (Index first = 0; first < width; first += kGroupInputs) {
    Vector peaks = splat(0);
    for (Index i = first; i < first + kGroupInputs; i += kLanes)
      peaks = larger(peaks, hn::Abs(load(input + i)));
    const float scale = largest_of(peaks) / 127;
    const Vector inverse = splat(scale > 1e-30F ? 1 / scale : 0);
    Vector sums[2] = {splat(0), splat(0)};
#pragma GCC unroll 8
    for (Index i = 0; i < kGroupInputs; i += kLanes) {
      const Vector rounded = hn::Round(load(input + first + i) * inverse);
      sums[2 * i / kGroupInputs] += rounded;
      hn::StoreU(hn::DemoteTo(kBytes, hn::ConvertTo(kInts, rounded)), kBytes, row + first + i);
    }
    const float low = sum_of(sums[0]);
    const float high = sum_of(sums[1]);
    *scales++ = {scale, scale * (low + high), {scale * low, scale * high}};
  }
}

void ssru_scan_row(const float* gates, Index width, float* state, float* stream) {
  for_each_vector(width, [&](Index i, Index lanes) HWY_ATTR {
    const Vector input = load(gates + i, lanes);
    const Vector next = input + times_sigmoid(load(state + i, lanes) - input, load(gates + width + i, lanes));
    store(next, state + i, lanes);
    store(load(stream + i, lanes) + activate(ops::Activation::kRelu, next), stream + i, lanes);
  });
}

// tanh(x) = 2 sigmoid(2 x) - 1.
void soft_cap(float* values, Index count, float cap) {
  for_each_vector(count, [&](Index i, Index lanes) HWY_ATTR {
    store(times_sigmoid(splat(2 * cap), load(values + i, lanes) * splat(2 / cap)) - splat(cap), values + i,
          lanes);
  });
}

void store_halves(const float* input, Index width, void* output) {
  for_each_vector(width, [&](Index i, Index lanes) HWY_ATTR {
    store(load(input + i, lanes), static_cast<hwy::float16_t*>(output) + i, lanes);
  });
}

SoftmaxPart softmax_part(const float* values, Index count) {
  Vector tops[2] = {splat(-INFINITY), splat(-INFINITY)};
  Index i = 0;
  for (; i + 2 * kLanes <= count; i += 2 * kLanes) {
    tops[0] = larger(tops[0], load(values + i));
    tops[1] = larger(tops[1], load(values + i + kLanes));
  }
  if (i < count) tops[0] = larger(tops[0], load(values + i));
  const float largest = largest_of(larger(tops[0], tops[1]));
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

HWY_EXPORT(target);
Target target() {
  return HWY_DYNAMIC_DISPATCH(target)();
}

HWY_EXPORT(normalize_row);
Moments normalize_row(const float* input, Index width, const ops::Norm& norm, float* output) {
  return HWY_DYNAMIC_DISPATCH(normalize_row)(input, width, norm, output);
}

HWY_EXPORT(quantize_groups);
void quantize_groups(const float* input, Index width, int8_t* row) {
  HWY_DYNAMIC_DISPATCH(quantize_groups)(input, width, row);
}

HWY_EXPORT(ssru_scan_row);
void ssru_scan_row(const float* gates, Index width, float* state, float* stream) {
  HWY_DYNAMIC_DISPATCH(ssru_scan_row)(gates, width, state, stream);
}

HWY_EXPORT(soft_cap);
void soft_cap(float* values, Index count, float cap) {
  HWY_DYNAMIC_DISPATCH(soft_cap)(values, count, cap);
}

HWY_EXPORT(store_halves);
void store_row(const float* input, Index width, DType type, void* output) {
  // Where Highway emulates the conversion, too large a value wraps around.
  if (type == DType::kFloat16 && !target().converts_halves) return from_float(input, width, type, output);
  if (type == DType::kFloat16) return HWY_DYNAMIC_DISPATCH(store_halves)(input, width, output);
  std::memcpy(output, input, width * sizeof(float));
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
