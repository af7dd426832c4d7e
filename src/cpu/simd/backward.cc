#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "cpu/simd/backward.cc"
#include <hwy/foreach_target.h>

#include "cpu/simd/math-inl.h"
#include "cpu/simd/training.h"

HWY_BEFORE_NAMESPACE();
namespace tolka::cpu::simd::HWY_NAMESPACE {

// One row of ops::DropoutRule, a vector at a time.
class RowDropout {
 public:
  RowDropout(const ops::DropoutRule& rule, Index row)
      : rule_(rule), stream_(rule.keys != nullptr ? rule.stream(row) : 0) {}

  HWY_INLINE Vector operator()(Vector values, Index column) const {
    if (rule_.keys == nullptr) return values;
    constexpr hn::RebindToUnsigned<Floats> kWords;
    auto x = hn::Iota(kWords, 0U) + hn::Set(kWords, stream_ + static_cast<unsigned>(column));
    x = hn::Xor(x, hn::ShiftRight<16>(x)) * hn::Set(kWords, ops::kFirstMixer);
    x = hn::Xor(x, hn::ShiftRight<15>(x)) * hn::Set(kWords, ops::kSecondMixer);
    const auto bits = hn::BitCast(kInts, hn::ShiftRight<1>(hn::Xor(x, hn::ShiftRight<16>(x))));
    return values * hn::IfThenZeroElse(hn::RebindMask(kFloats, bits < hn::Set(kInts, rule_.threshold)),
                                       splat(rule_.factor));
  }

 private:
  ops::DropoutRule rule_;
  unsigned stream_;
};

HWY_INLINE void add_to(float* sums, Vector values, Index lanes) {
  store(load(sums, lanes) + values, sums, lanes);
}

HWY_INLINE const float* row_or_null(const Tensor& tensor, Index row) {
  return tensor ? tensor.row<float>(row) : nullptr;
}

void drop_columns(const ops::DropoutRule& rule, Index row, Index first_column, float* values, Index count) {
  const RowDropout drop(rule, row);
  for_each_vector(count, [&](Index i, Index lanes) HWY_ATTR {
    store(drop(load(values + i, lanes), first_column + i), values + i, lanes);
  });
}

void drop_rows(const ops::Drop& op, Index first, Index last) {
  for (Index row = first; row < last; ++row)
    drop_columns(op.dropout.rule(), row, 0, op.values.row<float>(row), op.values.cols);
}

void ssru_scan_backward(const Tensor& gates, const Tensor& output_gradient, const Tensor& gates_gradient,
                        float* scratch) {
  const Index width = output_gradient.cols;
  float* carried = scratch;         // The gradient that later rows give the state.
  float* states = scratch + width;  // Before each row, and after the last.
  std::memset(scratch, 0, 2 * width * sizeof(float));
  for (Index row = 0; row < gates.rows; ++row) {
    const auto* own = gates.row<float>(row);
    float* state = states + row * width;
    for_each_vector(width, [&](Index i, Index lanes) HWY_ATTR {
      const Vector input = load(own + i, lanes);
      store(input + times_sigmoid(load(state + i, lanes) - input, load(own + width + i, lanes)),
            state + width + i, lanes);
    });
  }
  for (Index row = gates.rows - 1; row >= 0; --row) {
    const auto* own = gates.row<float>(row);
    const auto* incoming = output_gradient.row<float>(row);
    const float* state = states + row * width;
    auto* result = gates_gradient.row<float>(row);
    for_each_vector(width, [&](Index i, Index lanes) HWY_ATTR {
      const Vector gradient =
          load(carried + i, lanes) +
          hn::IfThenElseZero(load(state + width + i, lanes) > splat(0), load(incoming + i, lanes));
      const Vector forget = times_sigmoid(splat(1), load(own + width + i, lanes));
      const Vector of_input = gradient * (splat(1) - forget);
      store(of_input, result + i, lanes);
      store(of_input * forget * (load(state + i, lanes) - load(own + i, lanes)), result + width + i, lanes);
      store(gradient * forget, carried + i, lanes);
    });
  }
}

void add_dropout_norm_rows(const ops::AddDropoutNorm& op, Index first, Index last) {
  const Index width = op.stream.cols;
  const ops::DropoutRule rule = op.dropout.rule();
  for (Index row = first; row < last; ++row) {
    auto* sum = op.sum.row<float>(row);
    auto* output = op.output.row<float>(row);
    if (const float* branch = row_or_null(op.branch, row)) {
      const RowDropout drop(rule, row);
      const auto* stream = op.stream.row<float>(row);
      if (op.stream_norm != nullptr) {
        simd::normalize_row(stream, width, *op.stream_norm, output);
        stream = output;
      }
      for_each_vector(width, [&](Index i, Index lanes) HWY_ATTR {
        store(load(stream + i, lanes) + drop(load(branch + i, lanes), i), sum + i, lanes);
      });
    }
    if (op.norm != nullptr) {
      *op.moments.row<Moments>(row) = simd::normalize_row(sum, width, *op.norm, output);
    } else {
      std::memcpy(output, sum, width * sizeof(float));
    }
  }
}

void add_dropout_norm_backward_rows(const ops::AddDropoutNormBackward& op, Index first, Index last,
                                    float* sums) {
  const Index width = op.sum.cols;
  const ops::DropoutRule rule = op.dropout.rule();
  const float* gain = op.norm != nullptr ? op.norm->gain.as<float>() : nullptr;
  const Vector scale = splat(gain != nullptr ? op.norm->scale : 1);
  for (Index row = first; row < last; ++row) {
    const auto* x = op.sum.row<float>(row);
    const auto* narrow = op.output_gradient.row<float>(row);
    const float* wide = row_or_null(op.wide_output_gradient, row);
    const Moments moments = gain != nullptr ? *op.moments.row<Moments>(row) : Moments{0, 1};
    const auto incoming = [&](Index i, Index lanes) HWY_ATTR {
      return (load(narrow + i, lanes) + (wide != nullptr ? load(wide + i, lanes) : splat(0))) * scale;
    };
    const auto standard = [&](Index i, Index lanes) HWY_ATTR {
      return (load(x + i, lanes) - splat(moments.mean)) * splat(moments.inverse_deviation);
    };
    Vector mean = splat(0);
    Vector projection = splat(0);
    if (gain != nullptr) {
      for_each_vector(width, [&](Index i, Index lanes) HWY_ATTR {
        const Vector gradient = incoming(i, lanes);
        const Vector gemm = gradient * standard(i, lanes);
        add_to(sums + i, gemm, lanes);
        add_to(sums + width + i, gradient, lanes);
        mean = hn::MulAdd(gradient, load(gain + i, lanes), mean);
        projection = hn::MulAdd(gemm, load(gain + i, lanes), projection);
      });
      mean = splat(op.norm->kind == ops::NormKind::kLayer ? sum_of(mean) / static_cast<float>(width) : 0);
      projection = splat(sum_of(projection) / static_cast<float>(width));
    }
    const RowDropout drop(rule, row);
    const float* carried = row_or_null(op.sum_gradient, row);
    auto* stream = op.stream_gradient.row<float>(row);
    float* branch = op.branch_gradient ? op.branch_gradient.row<float>(row) : nullptr;
    for_each_vector(width, [&](Index i, Index lanes) HWY_ATTR {
      Vector gradient = incoming(i, lanes);
      if (gain != nullptr) {
        gradient = (gradient * load(gain + i, lanes) - mean - standard(i, lanes) * projection) *
                   splat(moments.inverse_deviation);
      }
      if (carried != nullptr) gradient = gradient + load(carried + i, lanes);
      store(gradient, stream + i, lanes);
      if (branch == nullptr) return;
      gradient = drop(gradient, i);
      store(gradient, branch + i, lanes);
      add_to(sums + 2 * width + i, gradient, lanes);
    });
  }
}

void activate_rows(const ops::Activate& op, Index first, Index last) {
  const Index width = op.output.cols;
  const ops::Activation activation = op.activation;
  const bool gated = op.gated;
  for (Index row = first; row < last; ++row) {
    const auto* x = op.input.row<float>(row);
    auto* output = op.output.row<float>(row);
    for_each_vector(width, [&](Index i, Index lanes) HWY_ATTR {
      const Vector y = activate(activation, load(x + i, lanes));
      store(gated ? y * load(x + width + i, lanes) : y, output + i, lanes);
    });
  }
}

void activate_backward_rows(const ops::ActivateBackward& op, Index first, Index last, float* sums) {
  const Index width = op.output_gradient.cols;
  const ops::Activation activation = op.activation;
  const bool gated = op.gated;
  for (Index row = first; row < last; ++row) {
    const float* x = row_or_null(op.input, row);
    const auto* incoming = op.output_gradient.row<float>(row);
    auto* result = op.input_gradient.row<float>(row);
    for_each_vector(width, [&](Index i, Index lanes) HWY_ATTR {
      Vector gradient = load(incoming + i, lanes);
      if (gated) {
        const Vector other = gradient * activate(activation, load(x + i, lanes));
        store(other, result + width + i, lanes);
        add_to(sums + width + i, other, lanes);
        gradient = gradient * load(x + width + i, lanes);
      }
      if (x != nullptr) {
        gradient = gradient * slope(activation, load(x + i, lanes));
        store(gradient, result + i, lanes);
      }
      add_to(sums + i, gradient, lanes);
    });
  }
}

// Replaces values by exp(scale * (value - largest)).
HWY_INLINE SoftmaxPart exponentiate(float* values, Index count, float scale) {
  Vector top = splat(-INFINITY);
  for_each_vector(count, [&](Index i, Index lanes) HWY_ATTR {
    top = hn::IfThenElse(hn::FirstN(kFloats, lanes), larger(top, load(values + i, lanes)), top);
  });
  const float largest = largest_of(top);
  // In one chain of four lanes, the sum over a vocabulary would be off by more than 1e-5.
  constexpr Index kRun = 64 * kLanes;
  Vector total = splat(0);
  for (Index first = 0; first < count; first += kRun) {
    float* run = values + first;
    Vector sum = splat(0);
    for_each_vector(HWY_MIN(kRun, count - first), [&](Index i, Index lanes) HWY_ATTR {
      const Vector e = exp_nonpositive((load(run + i, lanes) - splat(largest)) * splat(scale));
      store(e, run + i, lanes);
      sum = sum + hn::IfThenElseZero(hn::FirstN(kFloats, lanes), e);
    });
    total = total + sum;
  }
  return {largest, sum_of(total)};
}

HWY_INLINE void scale_and_shift(float* values, Index count, float scale, float shift) {
  for_each_vector(count, [&](Index i, Index lanes) HWY_ATTR {
    store(hn::MulAdd(load(values + i, lanes), splat(scale), splat(shift)), values + i, lanes);
  });
}

void cross_entropy_rows(const ops::CrossEntropy& op, Index first, Index last) {
  const float share = op.smoothing / static_cast<float>(op.classes);
  for (Index row = first; row < last; ++row) {
    auto* logits = op.logits.row<float>(row);
    const int label = op.labels.as<int>()[row];
    float wanted_logit = (1 - op.smoothing) * logits[label];
    if (share > 0) wanted_logit += share * sum_over(logits, op.classes, [](Vector x) HWY_ATTR { return x; });
    const SoftmaxPart part = exponentiate(logits, op.classes, 1);
    const float weight = op.weights.as<float>()[row];
    op.losses.as<float>()[row] = weight * (part.largest - wanted_logit + std::log(part.sum));
    const float scale = weight * op.gradient_scale;
    scale_and_shift(logits, op.classes, scale / part.sum, -scale * share);
    logits[label] -= scale * (1 - op.smoothing);
    std::memset(logits + op.classes, 0, (op.logits.cols - op.classes) * sizeof(float));
  }
}

void adam_step(const ops::AdamStep& op, Index first, Index last) {
  const ops::AdamRule rule = op.rule;
  auto* gradients = op.gradients.as<float>();
  auto* weights = op.weights.as<float>();
  auto* firsts = op.first_moments.as<float>();
  auto* seconds = op.second_moments.as<float>();
  auto* average = op.average.as<float>();
  for (Index i = first; i < last; i += kLanes) {
    Vector step = splat(rule.learning_rate) * load(gradients + i);
    if (firsts != nullptr) {
      const Vector gradient = load(gradients + i) * splat(rule.gradient_scale);
      const Vector mean = splat(rule.beta1) * load(firsts + i) + splat(1 - rule.beta1) * gradient;
      const Vector square =
          splat(rule.beta2) * load(seconds + i) + splat(1 - rule.beta2) * gradient * gradient;
      step = splat(rule.step_size) * mean /
             (hn::Sqrt(square * splat(rule.second_correction)) + splat(rule.epsilon));
      store(mean, firsts + i);
      store(square, seconds + i);
    }
    const Vector weight = load(weights + i) - hn::MulAdd(splat(rule.shrinkage), load(weights + i), step);
    store(splat(0), gradients + i);
    store(weight, weights + i);
    if (average != nullptr)
      add_to(average + i, splat(rule.average_rate) * (weight - load(average + i)), kLanes);
  }
}

float dot(const float* a, const float* b, Index count) {
  Vector sum = splat(0);
  for_each_vector(count, [&](Index i, Index lanes)
                             HWY_ATTR { sum = hn::MulAdd(load(a + i, lanes), load(b + i, lanes), sum); });
  return sum_of(sum);
}

void softmax_row(float* scores, Index first, Index last, Index count, float scale) {
  std::memset(scores, 0, first * sizeof(float));
  scale_and_shift(scores + first, last - first, 1 / exponentiate(scores + first, last - first, scale).sum, 0);
  std::memset(scores + last, 0, (count - last) * sizeof(float));
}

void softmax_backward_row(const float* probabilities, float* gradient, Index count, float scale) {
  const Vector mean = splat(dot(probabilities, gradient, count));
  for_each_vector(count, [&](Index i, Index lanes) HWY_ATTR {
    store(load(probabilities + i, lanes) * (load(gradient + i, lanes) - mean) * splat(scale), gradient + i,
          lanes);
  });
}

}  // namespace tolka::cpu::simd::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace tolka::cpu::simd {

HWY_EXPORT(drop_rows);
void drop_rows(const ops::Drop& op, Index first, Index last) {
  HWY_DYNAMIC_DISPATCH(drop_rows)(op, first, last);
}

HWY_EXPORT(drop_columns);
void drop_columns(const ops::DropoutRule& rule, Index row, Index first_column, float* values, Index count) {
  HWY_DYNAMIC_DISPATCH(drop_columns)(rule, row, first_column, values, count);
}

HWY_EXPORT(ssru_scan_backward);
void ssru_scan_backward(const Tensor& gates, const Tensor& output_gradient, const Tensor& gates_gradient,
                        float* scratch) {
  HWY_DYNAMIC_DISPATCH(ssru_scan_backward)(gates, output_gradient, gates_gradient, scratch);
}

HWY_EXPORT(add_dropout_norm_rows);
void add_dropout_norm_rows(const ops::AddDropoutNorm& op, Index first, Index last) {
  HWY_DYNAMIC_DISPATCH(add_dropout_norm_rows)(op, first, last);
}

HWY_EXPORT(add_dropout_norm_backward_rows);
void add_dropout_norm_backward_rows(const ops::AddDropoutNormBackward& op, Index first, Index last,
                                    float* sums) {
  HWY_DYNAMIC_DISPATCH(add_dropout_norm_backward_rows)(op, first, last, sums);
}

HWY_EXPORT(activate_rows);
void activate_rows(const ops::Activate& op, Index first, Index last) {
  HWY_DYNAMIC_DISPATCH(activate_rows)(op, first, last);
}

HWY_EXPORT(activate_backward_rows);
void activate_backward_rows(const ops::ActivateBackward& op, Index first, Index last, float* sums) {
  HWY_DYNAMIC_DISPATCH(activate_backward_rows)(op, first, last, sums);
}

HWY_EXPORT(cross_entropy_rows);
void cross_entropy_rows(const ops::CrossEntropy& op, Index first, Index last) {
  HWY_DYNAMIC_DISPATCH(cross_entropy_rows)(op, first, last);
}

HWY_EXPORT(adam_step);
void adam_step(const ops::AdamStep& op, Index first, Index last) {
  HWY_DYNAMIC_DISPATCH(adam_step)(op, first, last);
}

HWY_EXPORT(dot);
float dot(const float* a, const float* b, Index count) {
  return HWY_DYNAMIC_DISPATCH(dot)(a, b, count);
}

HWY_EXPORT(softmax_row);
void softmax_row(float* scores, Index first, Index last, Index count, float scale) {
  HWY_DYNAMIC_DISPATCH(softmax_row)(scores, first, last, count, scale);
}

HWY_EXPORT(softmax_backward_row);
void softmax_backward_row(const float* probabilities, float* gradient, Index count, float scale) {
  HWY_DYNAMIC_DISPATCH(softmax_backward_row)(probabilities, gradient, count, scale);
}

}  // namespace tolka::cpu::simd
#endif
