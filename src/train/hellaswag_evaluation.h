#pragma once

#include "corpus/hellaswag.h"
#include "decode/scheduler.h"

namespace tolka::train {

class HellaSwagEvaluation {
 public:
  // A context that leaves no room for its ending within the model's positions loses its start.
  HellaSwagEvaluation(const std::vector<corpus::HellaSwagItem>& items, int positions);

  Index items() const { return static_cast<Index>(answers_.size()); }
  // For the user; empty if all fit.
  const std::string& remark() const { return remark_; }
  Index count_right(decode::Scheduler& scheduler) const;

 private:
  std::vector<decode::Request> endings_;  // Four for each answer.
  std::vector<int> answers_;
  std::string remark_;
};

}  // namespace tolka::train
