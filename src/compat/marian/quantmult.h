// Bergamot's --dump-quantmult: a line on standard error about the inputs of each product. Its
// extract_stats.py makes a model's alphas of those lines.
#pragma once

#include "distill/watched_model.h"

namespace tolka::compat::marian {

class QuantMultDump {
 public:
  // A product's peak grows with its batch. Mozilla's, Bergamot's and OPUS-MT's recipes all take this size.
  static constexpr Index kBatchLines = 32;

  // `names` has Marian's for the model's parameters.
  QuantMultDump(const formats::StoredModel& model, std::map<std::string, std::string> names, int threads);

  void hold(decode::Request request) { held_.push_back(std::move(request)); }
  // Runs the held requests as one batch, and finishes them on this thread.
  void run_held();

 private:
  std::map<std::string, std::string> names_;
  std::string lines_;
  std::vector<decode::Request> held_;
  distill::WatchedModel model_;
};

}  // namespace tolka::compat::marian
