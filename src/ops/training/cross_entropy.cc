#include "ops/training/cross_entropy.h"

#include <algorithm>
#include <cmath>

namespace tolka::ops {

void reference(const CrossEntropy& op) {
  for (Index row = 0; row < op.logits.rows; ++row) {
    auto* logits = op.logits.row<float>(row);
    const double largest = *std::max_element(logits, logits + op.classes);
    double sum = 0;
    for (Index i = 0; i < op.classes; ++i) sum += std::exp(logits[i] - largest);
    const double weight = op.weights.as<float>()[row];
    double loss = 0;
    for (Index i = 0; i < op.classes; ++i) {
      const double log_probability = logits[i] - largest - std::log(sum);
      const double wanted = op.smoothing / static_cast<double>(op.classes) +
                            (i == op.labels.as<int>()[row] ? 1 - op.smoothing : 0);
      loss -= wanted * log_probability;
      logits[i] = static_cast<float>((std::exp(log_probability) - wanted) * weight * op.gradient_scale);
    }
    std::fill(logits + op.classes, logits + op.logits.cols, 0.0F);
    op.losses.as<float>()[row] = static_cast<float>(weight * loss);
  }
}

}  // namespace tolka::ops
