#include "ops/rotate.h"

#include <cmath>

#include "core/error.h"
#include "ops/attention.h"

namespace tolka::ops {

void rotate(Backend& backend, const Rotation& rotation, const Tensor& values, const Tensor& positions) {
  require(rotation.head_size % 2 == 0 && rotation.head_size <= kMaxHeadSize,
          "rotate: the head size is {}, but must be even and at most {}", rotation.head_size, kMaxHeadSize);
  require(values.cols >= Index{rotation.heads + rotation.key_heads} * rotation.head_size &&
              positions.rows == values.rows,
          "rotate: [{}, {}] values and {} positions do not fit {} and {} heads of {}", values.rows,
          values.cols, positions.rows, rotation.heads, rotation.key_heads, rotation.head_size);
  backend.run(Rotate{&rotation, values, positions});
}

void reference(const Rotate& op, Index row) {
  const Rotation& rotation = *op.rotation;
  const int half = rotation.head_size / 2;
  std::array<double, kMaxHeadSize / 2> cosines{};
  std::array<double, kMaxHeadSize / 2> sines{};
  for (int i = 0; i < half; ++i) {
    const float frequency = rotation.frequencies ? rotation.frequencies.as<float>()[i] : 0;
    const float angle = static_cast<float>(op.positions.as<int>()[row]) * frequency;
    cosines[i] = std::cos(angle);
    sines[i] = std::sin(angle);
  }
  for (Index head = 0; head < rotation.heads + rotation.key_heads; ++head) {
    float* x = op.values.row<float>(row) + head * rotation.head_size;
    if (const auto* gain = (head < rotation.heads ? rotation.query_gain : rotation.key_gain).as<float>()) {
      double squares = 0;
      for (int i = 0; i < rotation.head_size; ++i) squares += static_cast<double>(x[i]) * x[i];
      const double factor = 1 / std::sqrt(squares / rotation.head_size + rotation.epsilon);
      for (int i = 0; i < rotation.head_size; ++i) x[i] = static_cast<float>(x[i] * factor * gain[i]);
    }
    for (int i = 0; i < half; ++i) {
      const double low = x[i];
      const double high = x[half + i];
      x[i] = static_cast<float>(low * cosines[i] - high * sines[i]);
      x[half + i] = static_cast<float>(high * cosines[i] + low * sines[i]);
    }
  }
}

void reference(const Rotate& op) {
  for (Index row = 0; row < op.values.rows; ++row) reference(op, row);
}

}  // namespace tolka::ops
