#include "ops/rope.h"

#include <cmath>

#include "core/error.h"
#include "ops/attention.h"
#include "ops/training/tape.h"

namespace tolka::ops {
namespace {

void normalize_head(const RopeParameters& rope, const float* gain, float* x) {
  double squares = 0;
  for (int i = 0; i < rope.head_size; ++i) squares += static_cast<double>(x[i]) * x[i];
  const double factor = 1 / std::sqrt(squares / rope.head_size + rope.epsilon);
  for (int i = 0; i < rope.head_size; ++i) x[i] = static_cast<float>(x[i] * factor * gain[i]);
}

}  // namespace

void apply_rope(Backend& backend, const RopeParameters& rope, const Tensor& values, const Tensor& positions) {
  require(rope.head_size % 2 == 0 && rope.head_size <= kMaxHeadSize,
          "apply_rope: the head size is {}, but must be even and at most {}", rope.head_size, kMaxHeadSize);
  require(values.cols >= Index{rope.heads + rope.kv_heads} * rope.head_size && positions.rows == values.rows,
          "apply_rope: [{}, {}] values and {} positions do not fit {} and {} heads of {}", values.rows,
          values.cols, positions.rows, rope.heads, rope.kv_heads, rope.head_size);
  submit(backend, Rope{&rope, values, positions});
}

void reference(const Rope& op, Index row) {
  const RopeParameters& rope = *op.rope;
  const int half = rope.rotary_size() / 2;
  const int position = op.positions.as<int>()[row];
  const auto* frequencies =
      (position >= kLongPosition ? rope.long_frequencies : rope.frequencies).as<float>();
  std::array<double, kMaxHeadSize / 2> cosines{};
  std::array<double, kMaxHeadSize / 2> sines{};
  for (int i = 0; i < half; ++i) {
    const float angle =
        static_cast<float>(position % kLongPosition) * (frequencies != nullptr ? frequencies[i] : 0);
    cosines[i] = rope.factor * std::cos(angle);
    sines[i] = rope.factor * std::sin(angle);
  }
  for (Index head = 0; head < rope.heads + rope.kv_heads; ++head) {
    float* x = op.values.row<float>(row) + head * rope.head_size;
    const auto* gain = (head < rope.heads ? rope.query_gain : rope.key_gain).as<float>();
    if (gain != nullptr && !rope.norms_last) normalize_head(rope, gain, x);
    for (int i = 0; i < half; ++i) {
      const double low = x[i];
      const double high = x[half + i];
      x[i] = static_cast<float>(low * cosines[i] - high * sines[i]);
      x[half + i] = static_cast<float>(high * cosines[i] + low * sines[i]);
    }
    if (gain != nullptr && rope.norms_last) normalize_head(rope, gain, x);
  }
}

void reference(const Rope& op) {
  for (Index row = 0; row < op.values.rows; ++row) reference(op, row);
}

}  // namespace tolka::ops
