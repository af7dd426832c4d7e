#pragma once

#include <vector>

#include "model/transformer.h"

namespace tolka::decode {

// Models that decode as one: a token's score is the weighted sum of their log-probabilities. They have one
// back end and the same vocabularies, and none has fewer positions than the first, which speaks for all.
class Ensemble {
 public:
  struct Member {
    const model::Transformer* model;
    float weight;
  };

  Ensemble(const model::Transformer& model) : members_{{&model, 1}} {}  // NOLINT(google-explicit-constructor)
  explicit Ensemble(std::vector<Member> members) : members_(std::move(members)) {}

  const std::vector<Member>& members() const { return members_; }
  const model::Transformer& first() const { return *members_.front().model; }
  const model::Config& config() const { return first().config(); }
  ops::Backend& backend() const { return first().backend(); }
  bool is_plain() const { return members_.size() == 1 && members_.front().weight == 1; }

  Index slot_bytes() const {
    Index bytes = 0;
    for (const Member& member : members_) bytes += member.model->slot_bytes();
    return bytes;
  }

 private:
  std::vector<Member> members_;
};

}  // namespace tolka::decode
