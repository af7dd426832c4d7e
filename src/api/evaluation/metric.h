// A string metric or a learned one, as an evaluation uses it.
#pragma once

#include "api/evaluation/learned_metric.h"
#include "metrics/string_metric.h"
#include "tolka/evaluator.h"

namespace tolka::api {

bool is_string_metric(const std::string& key);
// Throws an OptionError for what is no string metric, and could be no model.
void check_metric_key(const std::string& key);

// The name of BLEU's tokenizer for a language or else, if that is empty or not known, for some references.
std::string tokenization_for(const std::string& language, const std::vector<std::string_view>& references);

struct Metric : Evaluation::Metric {
  // Each throws an OptionError if the metric needs a part that `first` lacks.
  Metric(const std::string& given, const TestLine& first, const metrics::Tokenization& tokenization);
  Metric(const LearnedMetric& learned, const TestLine& first);

  const LearnedMetric* model = nullptr;
  // Without a model. With one, a line's statistics are its score and 1.
  std::function<metrics::Statistics(std::string_view, const metrics::References&)> statistics;
  std::function<double(const metrics::Statistics&)> score;
  std::function<double(const metrics::Statistics&)> line_score;
};

}  // namespace tolka::api
