#include "train/meter.h"

#include <cmath>

#include "core/error.h"

namespace tolka::train {
namespace {

std::string duration_text(double seconds) {
  if (seconds < 100) return fmt::format("{:.0f} s", seconds);
  return seconds < 6000 ? fmt::format("{:.0f} min", seconds / 60) : fmt::format("{:.1f} h", seconds / 3600);
}

}  // namespace

void Meter::add(const ForwardBackward::Totals& totals, const Update& update, double seconds) {
  ++recent_.steps;
  if (update.outcome != Outcome::kApplied) ++recent_.skipped;
  recent_.labels += totals.labels;
  recent_.flops += totals.flops;
  recent_.seconds += seconds;
  if (std::isfinite(totals.loss)) {
    recent_.loss += totals.loss;
    recent_.finite_labels += totals.labels;
  }
  last_ = update;
}

std::vector<std::pair<std::string, double>> Meter::figures() const {
  return {{"loss", loss()},
          {"learning_rate", last_.learning_rate},
          {"gradient_norm", last_.gradient_norm},
          {"skipped_steps", static_cast<double>(recent_.skipped)},
          {"tokens_per_second", tokens_per_second()},
          {"flops_per_second", recent_.flops / recent_.seconds}};
}

std::string Meter::line(Index step, Index steps) const {
  const double rate = recent_.flops / recent_.seconds;
  const double left =
      recent_.seconds / static_cast<double>(recent_.steps) * static_cast<double>(steps - step);
  return fmt::format(
      "step {}/{}, loss {:.4f}, {:.0f} tokens/s, {}, {} left{}", step, steps, loss(), tokens_per_second(),
      peak_flops_ > 0 ? fmt::format("{:.0f}% of peak", 100 * rate / peak_flops_)
                      : fmt::format("{:.0f} GFLOP/s", rate / 1e9),
      duration_text(left), recent_.skipped > 0 ? fmt::format(", {} skipped", recent_.skipped) : "");
}

}  // namespace tolka::train
