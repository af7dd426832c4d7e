#include "decode/hypotheses.h"

namespace tolka::decode {

int Hypotheses::record(const ops::Choice* choices) {
  const auto step = static_cast<int>(links_.size()) / beam_;
  int live = 0;
  for (const ops::Choice* choice = choices; choice != choices + beam_; ++choice) {
    links_.push_back({choice->parent, choice->token});
    if (choice->parent != ops::kNone) ++live;
    if (choice->ended_parent != ops::kNone && (!best_ || choice->ended_score > best_->ended_score)) {
      best_ = *choice;
      best_step_ = step;
    }
  }
  return live;
}

std::optional<Result> Hypotheses::best(int end_token) const {
  if (!best_) return std::nullopt;
  Result result;
  result.log_probability = best_->ended_log_probability;
  result.reached_limit = best_->ended_token != end_token;
  result.tokens.resize(best_step_);
  for (int step = best_step_ - 1, lane = best_->ended_parent; step >= 0; --step) {
    const Link& link = links_[step * beam_ + lane];
    result.tokens[step] = link.token;
    lane = link.parent;
  }
  if (result.reached_limit) result.tokens.push_back(best_->ended_token);
  return result;
}

}  // namespace tolka::decode
