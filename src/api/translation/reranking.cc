#include "api/translation/reranking.h"

#include "api/evaluation/learned_metric.h"

namespace tolka::api {

int count_candidates(const Engine& engine, const TranslateOptions& options) {
  constexpr int kUsualCandidates = 8;
  if (engine.metric == nullptr) {
    require<OptionError>(!options.candidates, "candidates are for a metric to choose among (--rerank)");
    return options.n_best;
  }
  require<OptionError>(!options.alternatives, "alternatives cannot be reranked");
  const int count =
      options.candidates.value_or(options.beam.value_or(std::max(kUsualCandidates, options.n_best)));
  const int least = std::max(options.n_best, engine.metric->needs_reference() ? 2 : 1);
  require<OptionError>(count >= least && count <= ops::kMaxBeam,
                       "there are {} candidates, but {} needs from {} to {} here", count,
                       engine.metric->name(), least, ops::kMaxBeam);
  return count;
}

void rerank(const std::shared_ptr<const Searcher>& searcher, const std::string& source,
            std::vector<TranslatedSentence> candidates,
            std::function<void(std::vector<TranslatedSentence>, std::exception_ptr)> done) {
  const LearnedMetric& metric = *searcher->engine().metric;
  std::vector<std::string> texts;
  texts.reserve(candidates.size());
  for (const TranslatedSentence& candidate : candidates) texts.push_back(candidate.text);
  auto choose = [source, candidates = std::move(candidates), done = std::move(done),
                 kept = searcher->options().n_best, falls = metric.lower_is_better()](
                    const LearnedMetric::Scores& scores, const std::exception_ptr& error) mutable {
    if (error) return done({}, error);
    for (size_t i = 0; i < candidates.size(); ++i)
      candidates[i].ratings = {{scores.values[i], falls, source, candidates[i].text}};
    std::stable_sort(candidates.begin(), candidates.end(), [](const auto& a, const auto& b) {
      return std::pair(a.cost, -merit_of(a.ratings[0])) < std::pair(b.cost, -merit_of(b.ratings[0]));
    });
    candidates.resize(std::min<size_t>(candidates.size(), kept));
    done(std::move(candidates), nullptr);
  };
  metric.submit_candidates(source, std::move(texts), searcher->options().is_cancelled, std::move(choose));
}

}  // namespace tolka::api
