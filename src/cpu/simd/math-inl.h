// Vector functions. Highway includes this file once for each instruction set, hence the toggling guard.
#if defined(TOLKA_CPU_SIMD_MATH_INL_H) == defined(HWY_TARGET_TOGGLE)
#ifdef TOLKA_CPU_SIMD_MATH_INL_H
#undef TOLKA_CPU_SIMD_MATH_INL_H
#else
#define TOLKA_CPU_SIMD_MATH_INL_H
#endif

#include <hwy/highway.h>

#include <cmath>
#include <cstring>

#include "cpu/simd/kernels.h"

HWY_BEFORE_NAMESPACE();
namespace tolka::cpu::simd::HWY_NAMESPACE {

namespace hn = hwy::HWY_NAMESPACE;

using Floats = hn::CappedTag<float, kMaxLanes>;
using Vector = hn::Vec<Floats>;
constexpr Floats kFloats;
constexpr hn::RebindToSigned<Floats> kInts;
constexpr hn::Rebind<hwy::float16_t, Floats> kHalves;
constexpr Index kLanes = hn::MaxLanes(kFloats);
constexpr bool kIsNeon = HWY_ARCH_ARM_A64 && HWY_TARGET < HWY_EMU128;
constexpr Index kRegisters = kIsNeon || kLanes == 16 ? 32 : 16;

HWY_INLINE Vector splat(float value) {
  return hn::Set(kFloats, value);
}

// These give `b` if either is not a number, so that a bound does not hide a fault. Highway's do so only on
// x86.
constexpr bool kIsX86 = HWY_ARCH_X86 && HWY_TARGET < HWY_EMU128;
HWY_INLINE Vector larger(Vector a, Vector b) {
  return kIsX86 ? hn::Max(a, b) : hn::IfThenElse(a > b, a, b);
}

HWY_INLINE float sum_of(Vector v) {
  return hn::GetLane(hn::SumOfLanes(kFloats, v));
}
HWY_INLINE float largest_of(Vector v) {
  return hn::GetLane(hn::MaxOfLanes(kFloats, v));
}

#if HWY_TARGET == HWY_SCALAR
HWY_INLINE void store_sums(const Vector (&sums)[4], float* totals) {
  for (Index i = 0; i < 4; ++i) totals[i] = sum_of(sums[i]);
}
#else
template <typename Tag>
HWY_INLINE void store_folded(Tag tag, hn::Vec<Tag> v, float* totals) {
  if constexpr (hn::MaxLanes(Tag()) == 4) {
    hn::StoreU(v, tag, totals);
  } else {
    const hn::Half<Tag> half;
    store_folded(half, hn::LowerHalf(half, v) + hn::UpperHalf(half, v), totals);
  }
}

// Sums the lanes of four vectors by transposing as it adds.
HWY_INLINE void store_sums(const Vector (&sums)[4], float* totals) {
  const auto merge = [](Vector a, Vector b) HWY_ATTR {
    return hn::InterleaveLower(kFloats, a, b) + hn::InterleaveUpper(kFloats, a, b);
  };
  store_folded(kFloats, merge(merge(sums[0], sums[2]), merge(sums[1], sums[3])), totals);
}
#endif

HWY_INLINE Vector load(const float* values) {
  return hn::LoadU(kFloats, values);
}
HWY_INLINE Vector load(const hwy::float16_t* values) {
  return hn::PromoteTo(kFloats, hn::LoadU(kHalves, values));
}
HWY_INLINE Vector load(const hwy::bfloat16_t* values) {
#if HWY_TARGET == HWY_AVX2
  // One shuffle in place of a widening and a shift. An index of 128 gives 0.
  HWY_ALIGN static constexpr uint32_t kPlaces[kLanes] = {0x01008080, 0x03028080, 0x05048080, 0x07068080,
                                                         0x09088080, 0x0b0a8080, 0x0d0c8080, 0x0f0e8080};
  const hn::RebindToUnsigned<Floats> words;
  const hn::Repartition<uint8_t, Floats> bytes;
  return hn::BitCast(kFloats,
                     hn::TableLookupBytesOr0(hn::LoadDup128(bytes, reinterpret_cast<const uint8_t*>(values)),
                                             hn::BitCast(bytes, hn::Load(words, kPlaces))));
#else
  return hn::PromoteTo(kFloats, hn::LoadU(hn::Rebind<hwy::bfloat16_t, Floats>(), values));
#endif
}
HWY_INLINE void store(Vector v, float* values) {
  hn::StoreU(v, kFloats, values);
}
HWY_INLINE void store(Vector v, hwy::float16_t* values) {
  hn::StoreU(hn::DemoteTo(kHalves, v), kHalves, values);
}

// Loads and stores of the first `count` lanes. The other lanes load as 0.
template <typename T>
HWY_INLINE Vector load(const T* values, Index count) {
  if (HWY_LIKELY(count >= kLanes)) return load(values);
  T lanes[kLanes] = {};
  std::memcpy(lanes, values, count * sizeof(T));
  return load(lanes);
}
template <typename T>
HWY_INLINE void store(Vector v, T* values, Index count) {
  if (HWY_LIKELY(count >= kLanes)) return store(v, values);
  T lanes[kLanes];
  store(v, lanes);
  std::memcpy(values, lanes, count * sizeof(T));
}

// Calls body(first, count) for each vector of a row. The whole ones have a constant count.
template <typename Body>
HWY_INLINE void for_each_vector(Index width, const Body& body) {
  Index i = 0;
  for (; i + kLanes <= width; i += kLanes) body(i, kLanes);
  if (i < width) body(i, width - i);
}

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

// exp(x) for x <= 0, within 4e-7 relative for small x. Anything below -87 gives about 1e-38.
HWY_INLINE Vector exp_nonpositive(Vector x) {
  // x / ln 2 = n + f with |f| <= 1/2. Adding 1.5 * 2^23 rounds, and leaves n in the low bits.
  const Vector magic = splat(12582912.0F + 127);
  const Vector scaled = larger(splat(-126), x * splat(1.44269504F));
  const Vector shifted = scaled + magic;
  const Vector f = scaled - (shifted - magic);
  Vector p = hn::MulAdd(f, splat(1.33908634e-3F), splat(9.67603192e-3F));  // 2^f at Chebyshev nodes.
  p = hn::MulAdd(p, f, splat(5.55035711e-2F));
  p = hn::MulAdd(p, f, splat(2.40221075e-1F));
  p = hn::MulAdd(p, f, splat(6.93147188e-1F));
  p = hn::MulAdd(p, f, splat(1.00000008F));
  return p * hn::BitCast(kFloats, hn::ShiftLeft<23>(hn::BitCast(kInts, shifted)));
}

// The floor keeps products with values from turning subnormal, which some processors take slowly.
HWY_INLINE Vector attention_weight(Vector score_less_top) {
  return exp_nonpositive(larger(splat(-50), score_less_top));
}

// x * sigmoid(y).
HWY_INLINE Vector times_sigmoid(Vector x, Vector y) {
  const Vector e = exp_nonpositive(hn::Neg(hn::Abs(y)));
  return hn::IfThenElse(y < splat(0), x * e, x) / (splat(1) + e);
}

// The normal distribution's. The complementary error function is formula 7.1.26 of Abramowitz and Stegun,
// good to 1.5e-7.
HWY_INLINE Vector cumulative_probability(Vector x) {
  const Vector z = hn::Abs(x) * splat(0.70710678F);
  const Vector t = splat(1) / hn::MulAdd(z, splat(0.3275911F), splat(1));
  Vector p = hn::MulAdd(t, splat(1.061405429F), splat(-1.453152027F));
  p = hn::MulAdd(p, t, splat(1.421413741F));
  p = hn::MulAdd(p, t, splat(-0.284496736F));
  p = hn::MulAdd(p, t, splat(0.254829592F));
  const Vector tail = splat(0.5F) * p * t * exp_nonpositive(hn::Neg(z * z));
  return hn::IfThenElse(x < splat(0), tail, splat(1) - tail);
}

HWY_INLINE Vector activate(ops::Activation activation, Vector x) {
  switch (activation) {
    case ops::Activation::kNone: break;
    case ops::Activation::kRelu: return hn::IfThenZeroElse(x < splat(0), x);
    case ops::Activation::kGelu: return x * cumulative_probability(x);
    case ops::Activation::kGeluTanh:
      return times_sigmoid(x, x * hn::MulAdd(x * x, splat(0.0713548163F), splat(1.59576912F)));
    case ops::Activation::kSwish: return times_sigmoid(x, x);
  }
  return x;
}

// The derivative of x * sigmoid(y), given that of y.
HWY_INLINE Vector slope_times_sigmoid(Vector x, Vector y, Vector y_slope) {
  const Vector sigmoid = times_sigmoid(splat(1), y);
  return sigmoid * hn::MulAdd(x * y_slope, splat(1) - sigmoid, splat(1));
}

HWY_INLINE Vector slope(ops::Activation activation, Vector x) {
  switch (activation) {
    case ops::Activation::kNone: break;
    case ops::Activation::kRelu: return hn::IfThenElseZero(x > splat(0), splat(1));
    case ops::Activation::kGelu:
      return hn::MulAdd(x * splat(0.39894228F), exp_nonpositive(splat(-0.5F) * x * x),
                        cumulative_probability(x));
    case ops::Activation::kGeluTanh:
      return slope_times_sigmoid(x, x * hn::MulAdd(x * x, splat(0.0713548163F), splat(1.59576912F)),
                                 hn::MulAdd(x * x, splat(3 * 0.0713548163F), splat(1.59576912F)));
    case ops::Activation::kSwish: return slope_times_sigmoid(x, x, splat(1));
  }
  return splat(1);
}

}  // namespace tolka::cpu::simd::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
