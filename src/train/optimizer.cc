#include "train/optimizer.h"

#include <cmath>
#include <numeric>

#include "core/error.h"

namespace tolka::train {
namespace {

constexpr size_t kOutlierWindow = 128;
constexpr Index kMaxFailures = 50;
constexpr Index kTellingFailures = 3;  // Fewer may be the fault of their batches.
constexpr Index kStepsBeforeDoubling = 2000;
constexpr float kFirstLossScale = 65536;

// Notes the value, which so counts toward its own score, and gives that in deviations.
double score_among(std::deque<double>& recent, double value) {
  recent.push_back(value);
  if (recent.size() <= kOutlierWindow) return NAN;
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

double ratio(Index a, Index b) {
  return static_cast<double>(a) / static_cast<double>(std::max<Index>(b, 1));
}

double rate_on_ramp(const Ramp& ramp, double peak, const Tally& done) {
  double rate = peak;
  if (const Index rise = ramp.rise.count; rise > 0) {
    const Index risen = done.in(ramp.rise.unit);
    rate = ramp.first_rate +
           (peak - ramp.first_rate) *
               ratio(ramp.cycles && risen > 0 ? (risen - 1) % rise + 1 : std::min(risen, rise), rise);
  }
  const Index fallen = done.in(ramp.fall.unit) - ramp.start;
  return ramp.fall.count > 0 && fallen > 0
             ? rate * std::sqrt(ratio(ramp.fall.count, ramp.fall.count + fallen))
             : rate;
}

}  // namespace

double learning_rate_at(const OptimizerSettings& settings, const Tally& done) {
  const Index step = done.steps;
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
    case Schedule::kRamp: return rate_on_ramp(settings.ramp, settings.learning_rate, done);
  }
  return settings.learning_rate * (settings.final_fraction + (1 - settings.final_fraction) * height);
}

OptimizerState first_state(DType activation_type) {
  OptimizerState state;
  if (activation_type == DType::kFloat16) state.loss_scale = kFirstLossScale;
  return state;
}

bool is_diverging(const OptimizerState& state) {
  return state.updates == 0 ? state.failures > 0
                            : state.failures >= kTellingFailures && state.loss_scale == 1;
}

void fail_as_diverged(const OptimizerState& state, DType activation_type) {
  const char* other = activation_type == DType::kFloat16 ? ", or use another --precision" : "";
  require(state.updates > 0,
          "training has diverged from the start: the loss or its gradient was not finite in any step; check "
          "the starting model and the corpus's weights{}",
          other);
  fail(
      "training has diverged: the loss or its gradient was not finite for {} steps in a row; lower the "
      "learning rate{}",
      state.failures, other);
}

Update update(FlatParameters& parameters, const OptimizerSettings& settings, OptimizerState& state,
              const Tally& done, double mean_loss, Index labels, DType activation_type) {
  const double loss_scale = state.loss_scale;
  Update result{Outcome::kApplied, learning_rate_at(settings, done), parameters.gradient_norm() / loss_scale};
  const bool finite = std::isfinite(mean_loss) && std::isfinite(result.gradient_norm);
  if (activation_type == DType::kFloat16) adapt_loss_scale(state, finite);
  state.failures = finite ? 0 : state.failures + 1;
  if (state.failures >= kMaxFailures) fail_as_diverged(state, activation_type);
  if (!finite) {
    result.outcome = Outcome::kNotFinite;
  } else {
    result.loss_score = score_among(state.recent_losses, mean_loss);
    result.norm_score = score_among(state.recent_norms, result.gradient_norm);
    if ((settings.loss_limit > 0 && result.loss_score > settings.loss_limit) ||
        (settings.norm_limit > 0 && result.norm_score > settings.norm_limit)) {
      result.outcome = Outcome::kOutlier;
    }
  }
  if (result.outcome != Outcome::kApplied) {
    parameters.discard(FlatParameters::Buffer::kGradients);
    return result;
  }

  ++state.updates;
  const auto t = static_cast<double>(settings.counts_skipped ? done.steps + 1 : state.updates);
  double factor = settings.sums_labels ? static_cast<double>(labels) : 1;
  if (settings.clip > 0 && factor * result.gradient_norm > settings.clip)
    factor = settings.clip / result.gradient_norm;
  ops::AdamRule rule{};
  rule.gradient_scale = static_cast<float>(factor / loss_scale);
  rule.beta1 = settings.beta1;
  rule.beta2 = settings.beta2;
  rule.epsilon = settings.epsilon;
  rule.step_size = static_cast<float>(result.learning_rate / (1 - std::pow(settings.beta1, t)));
  rule.second_correction = static_cast<float>(1 / (1 - std::pow(settings.beta2, t)));
  rule.learning_rate = static_cast<float>(result.learning_rate);
  rule.shrinkage = static_cast<float>(result.learning_rate * settings.weight_decay);
  // Early on the average follows closely, so that it soon forgets the random start.
  rule.average_rate = std::max(settings.average_rate, static_cast<float>(9 / (t + 9)));
  parameters.update(rule);
  if (settings.rounding_bits > 0) parameters.round(settings.rounding_bits);
  return result;
}

}  // namespace tolka::train
