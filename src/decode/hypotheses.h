#pragma once

#include <optional>

#include "decode/request.h"

namespace tolka::decode {

// The host's record of one request's search, from which the best hypothesis is read back at the end.
class Hypotheses {
 public:
  explicit Hypotheses(int beam) : beam_(beam) {}

  // Takes one step's choices, one for each lane, and returns how many hypotheses live on.
  int record(const ops::Choice* choices);
  // Empty if no hypothesis ended, which takes logits that are not numbers.
  std::optional<Result> best(int end_token) const;

 private:
  struct Link {
    int parent;
    int token;
  };

  int beam_;
  std::vector<Link> links_;  // [steps, beam].
  std::optional<ops::Choice> best_;
  int best_step_ = 0;
};

}  // namespace tolka::decode
