#pragma once

#include "formats/stored_model.h"

namespace tolka::api {

// The head of a model for sequence classification. It runs on the host, in float32.
class Classifier {
 public:
  Classifier() = default;
  explicit Classifier(const formats::StoredModel& model);

  // One for each label, from the first token's last state.
  std::vector<float> logits(const std::vector<float>& state) const;

 private:
  std::vector<std::vector<float>> parameters_;  // As model::classifier_parameters() lists them.
  bool is_relu_ = false;
};

}  // namespace tolka::api
