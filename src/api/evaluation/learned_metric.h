#pragma once

#include "api/replicas.h"
#include "formats/stored_model.h"

namespace tolka::api {

// Refuses a model of another kind.
formats::StoredModel read_metric(const std::string& name, const hub::Progress& progress);
bool needs_reference(const model::EstimatorConfig& config);

// COMET, CometKiwi or MetricX on its devices. Any number of threads may use it at once.
class LearnedMetric {
 public:
  struct Scores {
    std::vector<double> values;
    Index tokens = 0;
    bool is_cut = false;  // Some text was too long for the model.
  };
  // Called once, on the model's thread. It must not throw, or wait for another result.
  using Done = std::function<void(Scores, std::exception_ptr)>;

  // It takes only the device, the precision, the threads and the downloads' callbacks from the options.
  LearnedMetric(const std::string& name, const LoadOptions& options);

  const std::string& name() const { return name_; }
  const Replicas& replicas() const { return replicas_; }
  bool lower_is_better() const { return config().kind == model::EstimatorKind::kMetricx; }
  bool needs_reference() const { return api::needs_reference(config()); }
  bool reads_reference() const {
    return config().kind != model::EstimatorKind::kReferenceless && config().reads_reference;
  }
  bool needs_source() const { return config().reads_source; }

  // A score for each triple of numbers in `texts`, where ops::kNone stands for a text that is not given.
  // Equal inputs are encoded once. If it throws, `done` is never called.
  void submit(const std::vector<std::string>& texts, const std::vector<ops::Triple>& triples,
              const std::function<bool()>& is_cancelled, Done done) const;
  // A score for each translation of a source. If the metric needs a reference, that is minimum Bayes risk
  // (MBR): the mean of its scores with each of the others as the reference.
  void submit_candidates(const std::string& source, std::vector<std::string> candidates,
                         const std::function<bool()>& is_cancelled, Done done) const;

 private:
  const model::EstimatorConfig& config() const { return stored_.config.estimator; }

  std::string name_;
  formats::StoredModel stored_;
  Replicas replicas_;
};

}  // namespace tolka::api
