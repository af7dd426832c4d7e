#include <algorithm>
#include <cmath>
#include <numeric>

#include "api/evaluation/learned_metric.h"
#include "core/job_queue.h"
#include "core/thread_pool.h"
#include "distill/fingerprints.h"
#include "distill/journal.h"
#include "distill/stage_files.h"
#include "tolka/translator.h"

namespace tolka::distill {
namespace {

// The mean log-probability of the source's tokens. A pair that is too long for the model has none.
std::function<std::string()> start_scoring(const Translator& backward, const ScoreOptions& options,
                                           const corpus::TextPair& pair) {
  try {
    return [result = backward.score_async(pair.target, pair.source, options).share()] {
      const Score& score = result.get();
      return fmt::format("{:.6f}", score.log_probability / static_cast<double>(score.token_scores.size()));
    };
  } catch (const OptionError&) {
    throw;
  } catch (const Error&) {
    return [] { return std::string(); };
  }
}

// Such that more is better. A pair that is too long for the metric has none.
std::function<std::string()> start_rating(const api::LearnedMetric& metric, const corpus::TextPair& pair) {
  const auto promise = std::make_shared<std::promise<std::string>>();
  const double sign = metric.lower_is_better() ? -1 : 1;
  metric.submit(
      {pair.target, pair.source}, {{0, 1, ops::kNone}}, {},
      [promise, sign](const api::LearnedMetric::Scores& scores, const std::exception_ptr& error) {
        if (error) return promise->set_exception(error);
        promise->set_value(scores.is_cut ? "" : fmt::format("{:.6f}", sign * scores.values.front()));
      });
  return [result = promise->get_future().share()] { return result.get(); };
}

// Starts each pair on one of several threads, since one cannot tokenize as fast as a GPU scores.
void fill(const Journal& journal, size_t window, const Journal::Start& start) {
  constexpr int kMostThreads = 8;
  JobQueue tokenizers(std::clamp(usable_cores() - 2, 1, kMostThreads));
  journal.fill(window, [&](const corpus::TextPair& pair) {
    const auto task = std::make_shared<std::packaged_task<std::function<std::string()>()>>(
        [&start, pair] { return start(pair); });
    const auto started = task->get_future().share();
    tokenizers.add([task] { (*task)(); });
    return [started] { return started.get()(); };
  });
}

float score_of(const std::string& answer) {
  const float score = std::strtof(answer.c_str(), nullptr);
  return std::isnan(score) ? -INFINITY : score;
}

}  // namespace

void Filtering::check() const {
  check_range("--drop", drop, 0.0F, 0.99F);
  require<OptionError>(model.empty() != metric.empty(), "give either a backward --model or a --metric");
}

Summary Filtering::run(const Workplace& place) const {
  prepare_folder(place.folder, {kSourceFile, kTargetFile, Journal::kFile}, {pairs.source, pairs.target});
  require<OptionError>(metric.empty() || place.load.ensemble.empty(), "a metric takes no ensemble");
  const std::string& name = metric.empty() ? model : metric;
  const std::string fingerprint =
      fingerprint_of_model(name, metric.empty() ? Role::kTranslator : Role::kMetricWithoutReference,
                           {place.load.on_download, place.load.on_wait});
  const Journal journal(place, pairs, {fingerprint}, fmt::format("filter {} {}", from, to));
  double sign = 1;
  if (metric.empty()) {
    const Translator backward(model, place.load);
    place.note("running on " + backward.description());
    fill(journal, size_t{32} * backward.batch_size(), [&](const corpus::TextPair& pair) {
      return start_scoring(backward, {to, from}, pair);
    });
  } else {
    const api::LearnedMetric judge(metric, place.load);
    place.note("running on " + judge.replicas().description());
    sign = judge.lower_is_better() ? -1 : 1;
    fill(journal, 8 * judge.replicas().batch_size(),
         [&](const corpus::TextPair& pair) { return start_rating(judge, pair); });
  }

  std::vector<float> scores;
  Index read = 0;
  journal.read([&](const corpus::TextPair& /*pair*/, const std::string& answer) {
    ++read;
    if (!answer.empty()) scores.push_back(score_of(answer));
  });
  require(!scores.empty(), "{} can score none of the {} pairs", name, read);
  const auto scored = static_cast<Index>(scores.size());
  const auto least =
      scores.begin() + std::min<Index>(std::llround(static_cast<double>(scored) * drop), scored - 1);
  std::nth_element(scores.begin(), least, scores.end());

  PairWriter writer(place.folder);
  journal.read([&](const corpus::TextPair& pair, const std::string& answer) {
    if (!answer.empty() && score_of(answer) >= *least) writer.write(pair.source, pair.target);
  });
  const Index written = writer.commit();
  journal.remove();
  const auto mean_from = [&](std::vector<float>::const_iterator first) {
    return sign * std::accumulate(first, scores.cend(), 0.0) / static_cast<double>(scores.cend() - first);
  };
  const char* reason = metric.empty() ? "low backward score" : "poor score by the metric";
  return {{"read", read},
          {"dropped", {{"too long to score", read - scored}, {reason, scored - written}}},
          {"written", written},
          {"scores",
           {{"by", name},
            {"mean before", mean_from(scores.cbegin())},
            {"mean after", mean_from(least)},
            {"worst kept", sign * *least}}}};
}

}  // namespace tolka::distill
