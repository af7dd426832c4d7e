#pragma once

#include "core/arena.h"
#include "decode/ensemble.h"
#include "model/generation.h"

namespace tolka::decode {

constexpr ops::Ends kNoEnds{{ops::kNone, ops::kNone, ops::kNone, ops::kNone}};
static_assert(ops::kMaxEnds == 4);

ops::Ends ends_of(const model::TokenRules& rules, const model::SearchOptions& search);

// A request's controls, in the form that a step reads on the device.
class LogitsProcessors {
 public:
  LogitsProcessors() = default;  // Of no controls.
  // `programs` is memory on the models' device.
  LogitsProcessors(const Ensemble& models, const model::TokenRules& rules, const model::SearchOptions& search,
                   Arena& programs);

  // Whether the step after this many tokens needs all its logits. The others take the fused output layer.
  bool applies(int chosen) const { return chosen < steps_; }
  const int* program() const { return static_cast<const int*>(program_.get()); }
  // Each model's output layer for the shortlist, or none.
  const std::vector<ops::Weights>& gathered() const { return gathered_; }

  static Memory upload(ops::Backend& backend, const model::Controls& controls,
                       const std::vector<int>& shortlist, Arena& programs);

 private:
  int steps_ = 0;
  Memory program_;
  std::vector<ops::Weights> gathered_;
};

}  // namespace tolka::decode
