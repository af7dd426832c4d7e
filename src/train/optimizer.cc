#include "train/optimizer.h"

#include <cmath>
#include <numeric>

#include "core/error.h"

namespace tolka::train {
namespace {

constexpr size_t kOutlierWindow = 128;
constexpr Index kMaxFailures = 50;
constexpr Index kStepsBeforeDoubling = 2000;
constexpr float kFirstLossScale = 65536;

// Notes the value, which so counts toward its own score, and gives that in deviations.
double score_among(std::deque<double>& recent, double value) {
  recent.push_back(value);
  if (recent.size() <= kOutlierWindow) return 0;
  recent.pop_front();
  const double mean = std::accumulate(recent.begin(), recent.end(), 0.0) / kOutlierWindow;
  double variance = 0;
  for (const double other : recent) variance += (other - mean) * (other - mean) / kOutlierWindow;
  return variance > 0 ? (value - mean) / std::sqrt(variance) : 0;
}

void adapt_loss_scale(OptimizerState& state, bool finite) {
  if (finite && ++state.steps_at_scale < kStepsBeforeDoubling) return;
  state.loss_scale = finite ? 2 * state.loss_scale : std::max(1.0F, state.loss_scale / 2);
  state.steps_at_scale = 0;
}

}  // namespace

double learning_rate_at(const OptimizerSettings& settings, Index step) {
  const auto ratio = [](Index a, Index b) {
    return static_cast<double>(a) / static_cast<double>(std::max<Index>(b, 1));
  };
  if (step < settings.warmup) return settings.learning_rate * ratio(step + 1, settings.warmup);
  const double progress = ratio(step - settings.warmup, settings.steps - settings.warmup);
  double height = 1;
  switch (settings.schedule) {
    case Schedule::kInverseSqrt: return settings.learning_rate / std::sqrt(ratio(step + 1, settings.warmup));
    case Schedule::kCosine: height = (1 + std::cos(M_PI * progress)) / 2; break;
    case Schedule::kLinear: height = 1 - progress; break;
    case Schedule::kConstantThenDecay: {
      const Index turn = settings.steps * 4 / 5;
      height = 1 - std::sqrt(ratio(std::max<Index>(step - turn, 0), settings.steps - turn));
      break;
    }
    case Schedule::kConstant: break;
  }
  return settings.learning_rate * (settings.final_fraction + (1 - settings.final_fraction) * height);
}

OptimizerState first_state(DType activation_type) {
  OptimizerState state;
  if (activation_type == DType::kFloat16) state.loss_scale = kFirstLossScale;
  return state;
}

Update update(FlatParameters& parameters, const OptimizerSettings& settings, OptimizerState& state,
              Index step, double mean_loss, DType activation_type) {
  const double loss_scale = state.loss_scale;
  Update result{Outcome::kApplied, learning_rate_at(settings, step), parameters.gradient_norm() / loss_scale};
  const bool finite = std::isfinite(mean_loss) && std::isfinite(result.gradient_norm);
  if (activation_type == DType::kFloat16) adapt_loss_scale(state, finite);
  state.failures = finite ? 0 : state.failures + 1;
  require(state.failures < kMaxFailures,
          "training has diverged: the loss or its gradient was not finite for {} steps in a row; lower "
          "--learning-rate{}",
          kMaxFailures, activation_type == DType::kFloat16 ? ", or use another --precision" : "");
  if (!finite) {
    result.outcome = Outcome::kNotFinite;
  } else {
    const double score = std::max(score_among(state.recent_losses, mean_loss),
                                  score_among(state.recent_norms, result.gradient_norm));
    if (settings.outlier_limit > 0 && score > settings.outlier_limit) result.outcome = Outcome::kOutlier;
  }
  if (result.outcome != Outcome::kApplied) {
    parameters.discard_gradients();
    return result;
  }

  const auto t = static_cast<double>(++state.updates);
  const double clipping =
      settings.clip > 0 && result.gradient_norm > settings.clip ? settings.clip / result.gradient_norm : 1;
  ops::AdamRule rule{};
  rule.gradient_scale = static_cast<float>(clipping / loss_scale);
  rule.beta1 = settings.beta1;
  rule.beta2 = settings.beta2;
  rule.epsilon = settings.epsilon;
  rule.step_size = static_cast<float>(result.learning_rate / (1 - std::pow(settings.beta1, t)));
  rule.second_correction = static_cast<float>(1 / (1 - std::pow(settings.beta2, t)));
  rule.shrinkage = static_cast<float>(result.learning_rate * settings.weight_decay);
  // Early on the average follows closely, so that it soon forgets the random start.
  rule.average_rate = std::max(settings.average_rate, static_cast<float>(9 / (t + 9)));
  parameters.update(rule);
  return result;
}

}  // namespace tolka::train
