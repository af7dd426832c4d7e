#include "ops/rope.h"

#include <cmath>
#include <numeric>

#include "core/error.h"
#include "ops/attention.h"
#include "ops/reference_backend.h"
#include "ops/training/tape.h"

namespace tolka::ops {
namespace {

double inverse_rms(const RopeParameters& rope, const float* x) {
  return 1 / std::sqrt(
                 std::inner_product(x, x + rope.head_size, x, 0.0, std::plus<>(), std::multiplies<double>()) /
                     rope.head_size +
                 rope.epsilon);
}

void normalize_head(const RopeParameters& rope, const float* gain, float* x) {
  const double factor = inverse_rms(rope, x);
  for (int i = 0; i < rope.head_size; ++i) x[i] = static_cast<float>(x[i] * factor * gain[i]);
}

void normalize_head_backward(const RopeParameters& rope, const float* gain, const float* x, float* gradient,
                             float* gain_sums) {
  const double factor = inverse_rms(rope, x);
  double projection = 0;
  for (int i = 0; i < rope.head_size; ++i)
    projection += x[i] * factor * gain[i] * gradient[i] / rope.head_size;
  for (int i = 0; i < rope.head_size; ++i) {
    gain_sums[i] += static_cast<float>(x[i] * factor * gradient[i]);
    gradient[i] = static_cast<float>((gain[i] * gradient[i] - x[i] * factor * projection) * factor);
  }
}

// That of one row.
class Rotation {
 public:
  Rotation(const Rope& op, Index row) : half_(op.rope->rotary_size() / 2) {
    const RopeParameters& rope = *op.rope;
    const int position = op.positions.as<int>()[row];
    const auto* frequencies =
        (position >= kLongPosition ? rope.long_frequencies : rope.frequencies).as<float>();
    for (int i = 0; i < half_; ++i) {
      const float angle =
          static_cast<float>(position % kLongPosition) * (frequencies != nullptr ? frequencies[i] : 0);
      cosines_[i] = rope.factor * std::cos(angle);
      sines_[i] = rope.factor * std::sin(angle);
    }
  }

  // With a direction of -1, it is the transpose.
  void apply(float* x, double direction = 1) const {
    for (int i = 0; i < half_; ++i) {
      const double low = x[i];
      const double high = x[half_ + i];
      x[i] = static_cast<float>(low * cosines_[i] - high * sines_[i] * direction);
      x[half_ + i] = static_cast<float>(high * cosines_[i] + low * sines_[i] * direction);
    }
  }

 private:
  int half_;
  std::array<double, kMaxHeadSize / 2> cosines_{};
  std::array<double, kMaxHeadSize / 2> sines_{};
};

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
  const Rotation rotation(op, row);
  for (Index head = 0; head < rope.heads + rope.kv_heads; ++head) {
    float* x = op.values.row<float>(row) + head * rope.head_size;
    const auto* gain = (head < rope.heads ? rope.query_gain : rope.key_gain).as<float>();
    if (gain != nullptr && !rope.norms_last) normalize_head(rope, gain, x);
    rotation.apply(x);
    if (gain != nullptr && rope.norms_last) normalize_head(rope, gain, x);
  }
}

void reference(const Rope& op) {
  for (Index row = 0; row < op.values.rows; ++row) reference(op, row);
}

void reference(const RopeBackward& op, Index first_row, Index last_row, float* gain_sums) {
  const RopeParameters& rope = *op.forward.rope;
  std::array<float, kMaxHeadSize> x{};
  for (Index row = first_row; row < last_row; ++row) {
    const Rotation rotation(op.forward, row);
    for (Index head = 0; head < rope.heads + rope.kv_heads; ++head) {
      const bool is_key = head >= rope.heads;
      float* gradient = op.gradient.row<float>(row) + head * rope.head_size;
      if (!rope.norms_last) rotation.apply(gradient, -1);
      if (const auto* gain = (is_key ? rope.key_gain : rope.query_gain).as<float>()) {
        std::copy_n(op.forward.values.row<float>(row) + head * rope.head_size, rope.head_size, x.data());
        if (rope.norms_last) rotation.apply(x.data());
        normalize_head_backward(rope, gain, x.data(), gradient, gain_sums + (is_key ? rope.head_size : 0));
      }
      if (rope.norms_last) rotation.apply(gradient, -1);
    }
  }
}

void reference(const RopeBackward& op) {
  const Index size = op.forward.rope->head_size;
  std::vector<float> sums(2 * size);
  reference(op, 0, op.gradient.rows, sums.data());
  add_to(op.query_gain_gradient, {sums.begin(), sums.begin() + size});
  add_to(op.key_gain_gradient, {sums.begin() + size, sums.end()});
}

}  // namespace tolka::ops
