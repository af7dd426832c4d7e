#pragma once

#include "compat/marian/log.h"
#include "corpus/pair_reader.h"
#include "train/loop.h"

namespace tolka::compat::marian {

// Marian's valid-metrics.
class Validator {
 public:
  // Reads the validation set, and gives the plan its evaluation and criteria.
  Validator(const Settings& settings, const corpus::ParallelFiles& files, const formats::StoredModel& model,
            Log& log, train::TrainingPlan& plan);

  // `epoch` counts from 1.
  train::Scores operator()(decode::Scheduler& scheduler, const train::Loop& loop, Index epoch) const;

 private:
  using Sentences = std::vector<std::vector<int>>;

  Sentences translate(decode::Scheduler& scheduler) const;
  std::vector<std::string> texts_of(const Sentences& sentences, bool as_ids) const;
  double loss_by(const std::string& metric, double sum) const;
  double score_by(const std::string& metric, const Sentences& translations) const;
  double score_by_script(const std::string& last_argument) const;
  void write_lines(const Path& path, const Sentences& translations) const;

  const Settings& settings_;
  Log& log_;
  std::shared_ptr<const text::Tokenizer> tokenizer_;
  model::SearchOptions search_;
  std::vector<decode::Request> scorings_;
  Sentences references_;
  double labels_ = 0;
  std::vector<std::string> script_;
};

}  // namespace tolka::compat::marian
