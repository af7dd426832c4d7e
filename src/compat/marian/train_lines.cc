#include "compat/marian/train_lines.h"

#include "compat/marian/train_words.h"
#include "core/error.h"

namespace tolka::compat::marian {
namespace {

std::string with_commas(Index count) {
  std::string text = std::to_string(count);
  for (size_t end = text.size(); end > 3;) text.insert(end -= 3, ",");
  return text;
}

}  // namespace

CostLines::CostLines(const Settings& settings)
    : cost_(choice<Cost>(settings, "cost-type",
                         {{"ce-sum", Cost::kSum},
                          {"ce-mean", Cost::kBySentence},
                          {"cross-entropy", Cost::kBySentence},
                          {"ce-mean-words", Cost::kByLabel},
                          {"perplexity", Cost::kPerplexity}})),
      every_(intervals(settings, "disp-freq").front()),
      first_updates_(settings.integer("disp-first", 0, kMaxCount)),
      shows_counts_(settings.flag("disp-label-counts")),
      shows_rate_(settings.flag("lr-report")),
      window_(settings.integer("gradient-norm-average-window", 1, kMaxCount)) {}

std::string CostLines::add(const train::Step& step, const train::Loop& loop) {
  const train::ForwardBackward::Totals& totals = step.totals;
  ++span_.updates;
  span_.labels += totals.labels;
  if (const double loss = totals.loss + totals.alignment_loss; std::isfinite(loss)) {
    span_.loss += loss;
    span_.count += static_cast<double>(totals.labels) +
                   loop.plan().forward_backward.alignment_weight * static_cast<double>(totals.links);
    span_.sentences += step.examples;
  }
  if (std::isfinite(step.update.gradient_norm))
    mean_norm_ +=
        2 * (step.update.gradient_norm - mean_norm_) / static_cast<double>(std::min(++norms_, window_) + 1);

  const train::Tally now = loop.state().tally();
  if (!now.passes(every_, step.before) && now.steps > first_updates_) return "";
  const double seconds =
      std::chrono::duration<double>(std::chrono::steady_clock::now() - span_.start).count();
  std::string line = fmt::format(
      "Ep. {} : Up. {} : Sen. {} : Cost {} : Time {:.2f}s : {:.2f} words/s : gNorm {:.4f}",
      step.position.epoch + 1, now.steps, with_commas(step.position.example + step.examples),
      cost_text(step, now.labels), seconds, static_cast<double>(span_.labels) / seconds, mean_norm_);
  // Marian shows the rate of the update to come.
  if (shows_rate_) line += fmt::format(" : L.r. {:.4e}", train::learning_rate_at(loop.plan().optimizer, now));
  begin();
  return line;
}

std::string CostLines::cost_text(const train::Step& step, Index all_labels) const {
  const double mean = span_.loss / span_.count;
  switch (cost_) {
    case Cost::kByLabel: return fmt::format("{:.8f}", mean);
    case Cost::kPerplexity: return fmt::format("{:.8f}", std::exp(mean));
    case Cost::kBySentence: return fmt::format("{:.8f}", span_.loss / static_cast<double>(span_.sentences));
    case Cost::kSum: break;
  }
  if (!shows_counts_) return fmt::format("{:.8f}", span_.loss / static_cast<double>(span_.updates));
  return fmt::format("{:.8f} * {} @ {} after {}", mean, with_commas(static_cast<Index>(span_.count)),
                     with_commas(step.totals.labels), with_commas(all_labels));
}

std::string validation_line(Index epoch, Index update, const std::string& metric, double score,
                            const train::Standing& standing) {
  return fmt::format("Ep. {} : Up. {} : {} : {:g} : {}", epoch, update, metric, score,
                     standing.stalls == 0 ? "new best"
                                          : fmt::format("stalled {} times (last best: {:g})", standing.stalls,
                                                        standing.best_score.value_or(NAN)));
}

}  // namespace tolka::compat::marian
