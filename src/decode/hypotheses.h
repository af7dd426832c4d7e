#pragma once

#include <optional>

#include "core/tensor.h"
#include "decode/request.h"

namespace tolka::decode {

// The host's record of one request's search, from which the best hypotheses are read back at the end.
class Hypotheses {
 public:
  // The search starts from the request's progress.
  Hypotheses(const Request& request, const model::TokenRules& rules, int source_length);

  // Takes one step's choices, one for each beam slot, and returns how many hypotheses live on. `alignments`
  // has the step's rows of this request, if it needs them.
  int record(const ops::Choice* choices, const Tensor& alignments);
  // Empty if no hypothesis ended, which takes logits that are not numbers, or controls that leave no token.
  std::optional<Result> best() const;

 private:
  struct Link {
    int parent;
    int token;
    float log_probability;
  };
  struct Ended {
    int step;
    Link link;
    float score;
  };

  // Calls visit(step, link) for each of its tokens, last to first.
  template <typename Visit>
  void trace(const Ended& ended, const Visit& visit) const;
  const float* alignment(int step, int beam_slot) const;
  float coverage_of(const Ended& ended) const;
  float score_of(const Ended& ended) const;
  Result result_of(const Ended& ended) const;

  int beam_;
  size_t wanted_;
  ops::Ends ends_;
  float length_penalty_;
  float word_penalty_;
  float coverage_penalty_;
  int forgotten_steps_;  // Their attention covers nothing.
  int added_if_ended_;   // To the steps, for a hypothesis's length.
  int added_if_cut_;
  bool gives_alignments_;
  int source_length_;
  float first_score_;
  std::vector<Link> links_;        // [steps, beam].
  std::vector<float> alignments_;  // [steps, beam, source length], by the beam slot that attended.
  std::vector<Ended> ended_;       // The best, in falling order.
};

}  // namespace tolka::decode
