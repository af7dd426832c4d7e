#include "cli/judge.h"

#include "api/evaluation/metric.h"
#include "core/ascii.h"

namespace tolka::cli {
namespace {

bool needs_no_evaluator(const std::string& metric) {
  return metric.empty() || metric == "loss" || metric == "wer";
}

}  // namespace

std::string validation_metric(const std::string& given) {
  if (needs_no_evaluator(lower_case(given)) || api::is_string_metric(given)) return lower_case(given);
  try {
    api::check_metric_key(given);
  } catch (const OptionError& error) {
    fail<OptionError>("--valid-metric is neither loss nor wer: {}", error.what());
  }
  return given;
}

train::Judge make_judge(const std::string& metric, LoadOptions load, const std::string& language,
                        const std::vector<std::string>& sources, const std::vector<std::string>& references) {
  std::vector<std::string> keys{"bleu", "chrf"};
  if (!needs_no_evaluator(metric) && metric != keys[0] && metric != keys[1]) keys.push_back(metric);
  load.device = api::split_devices(load.device).front();
  load.precision = Precision::kAuto;
  const auto evaluator = std::make_shared<const Evaluator>(keys, load);
  EvaluateOptions options;
  options.tokenize = api::tokenization_for(language, {references.begin(), references.end()});
  std::vector<TestLine> lines;
  for (size_t i = 0; i < references.size(); ++i) {
    lines.push_back({{references[i]}, {references[i]}});
    if (!sources.empty()) lines.back().source = sources[i];
  }

  train::Judge judge;
  judge.is_learned = !api::is_string_metric(keys.back());
  // This also refuses, before any training, a metric that these lines do not suit.
  judge.lower_is_better = evaluator->evaluate({lines.at(0)}, options).metrics.back().lower_is_better;
  if (judge.is_learned) judge.settings = " " + metric;
  if ((metric.empty() || metric == "bleu") && options.tokenize != "13a")
    judge.settings = " " + options.tokenize;
  judge.score = [evaluator, options, lines](const std::vector<std::string>& translations) mutable {
    for (size_t i = 0; i < lines.size(); ++i) lines[i].translations = {translations[i]};
    const Evaluation evaluation = evaluator->evaluate(lines, options);
    std::map<std::string, double> scores;
    for (size_t i = 0; i < evaluation.metrics.size(); ++i) {
      const std::string& key = evaluation.metrics[i].key;
      scores[api::is_string_metric(key) ? key : train::Judge::kLearned] =
          evaluation.systems[0].scores[i].value;
    }
    return scores;
  };
  return judge;
}

}  // namespace tolka::cli
