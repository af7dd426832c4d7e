#include "decode/hypotheses.h"

#include <algorithm>
#include <cmath>
#include <numeric>

#include "decode/logits_processors.h"

namespace tolka::decode {

Hypotheses::Hypotheses(const Request& request, const model::TokenRules& rules, int source_length)
    : beam_(request.search().beam),
      wanted_(request.search().hypotheses),
      ends_(ends_of(rules, request.search())),
      length_penalty_(request.search().length_penalty),
      word_penalty_(request.search().finish.word_penalty),
      coverage_penalty_(request.search().coverage_penalty),
      forgotten_steps_(request.search().controls.forgotten -
                       std::max(static_cast<int>(request.prompt.size()), 1)),
      gives_alignments_(request.search().alignments),
      source_length_(source_length),
      first_score_(request.search().progress.log_probability) {
  const int added =
      request.search().finish.added_length + static_cast<int>(request.search().progress.tokens.size());
  added_if_ended_ = added - (request.search().finish.counts_end ? 0 : 1);
  added_if_cut_ = added + (rules.appends_end ? 1 : 0);
  constexpr int kUsualSteps = 32;
  links_.reserve(Index{kUsualSteps} * beam_);
}

template <typename Visit>
void Hypotheses::trace(const Ended& ended, const Visit& visit) const {
  const Link* link = &ended.link;
  for (int step = ended.step; step > 0; link = &links_[--step * beam_ + link->parent]) visit(step, *link);
  visit(0, *link);
}

const float* Hypotheses::alignment(int step, int beam_slot) const {
  return alignments_.data() + (Index{step} * beam_ + beam_slot) * source_length_;
}

float Hypotheses::coverage_of(const Ended& ended) const {
  std::vector<float> totals(source_length_);
  trace(ended, [&](int step, const Link& link) {
    for (int i = 0; i < source_length_ && step >= forgotten_steps_; ++i)
      totals[i] += alignment(step, link.parent)[i];
  });
  float sum = 0;
  for (const float total : totals) sum += total > 0 ? std::log(std::min(total, 1.0F)) : 0;
  return sum;
}

float Hypotheses::score_of(const Ended& ended) const {
  const int length = ended.step + 1 + (ends_.has(ended.link.token) ? added_if_ended_ : added_if_cut_);
  return (ended.link.log_probability - word_penalty_ * static_cast<float>(length)) /
             std::pow(static_cast<float>(std::max(length, 1)), length_penalty_) +
         (coverage_penalty_ != 0 ? coverage_penalty_ * coverage_of(ended) : 0);
}

int Hypotheses::record(const ops::Choice* choices, const Tensor& alignments) {
  const auto step = static_cast<int>(links_.size()) / beam_;
  if (alignments) {
    for (Index row = 0; row < alignments.rows; ++row)
      alignments_.insert(alignments_.end(), alignments.row<float>(row),
                         alignments.row<float>(row) + source_length_);
    alignments_.resize(Index{step + 1} * beam_ * source_length_);
  }
  int live = 0;
  for (const ops::Choice* choice = choices; choice != choices + beam_; ++choice) {
    links_.push_back({choice->parent, choice->token, choice->log_probability});
    if (choice->parent != ops::kNone) ++live;
    if (choice->ended_parent == ops::kNone) continue;
    Ended ended{step, {choice->ended_parent, choice->ended_token, choice->ended_log_probability}, 0};
    ended.score = score_of(ended);
    const auto is_worse = [&](const Ended& other) { return other.score < ended.score; };
    ended_.insert(std::find_if(ended_.begin(), ended_.end(), is_worse), ended);
    if (ended_.size() > wanted_) ended_.pop_back();
  }
  return live;
}

Result Hypotheses::result_of(const Ended& ended) const {
  Result result;
  result.log_probability = ended.link.log_probability;
  result.reached_limit = !ends_.has(ended.link.token);
  result.score = ended.score;
  result.tokens.resize(ended.step + 1);
  result.token_scores.resize(ended.step + 1);
  if (gives_alignments_) result.alignments.resize(result.tokens.size() * source_length_);
  trace(ended, [&](int step, const Link& link) {
    result.tokens[step] = link.token;
    result.token_scores[step] = link.log_probability;
    if (gives_alignments_)
      std::copy_n(alignment(step, link.parent), source_length_,
                  &result.alignments[Index{step} * source_length_]);
  });
  std::adjacent_difference(result.token_scores.begin(), result.token_scores.end(),
                           result.token_scores.begin());
  result.token_scores.front() -= first_score_;
  if (result.reached_limit) return result;
  result.end_token = result.tokens.back();
  result.tokens.pop_back();
  return result;
}

std::optional<Result> Hypotheses::best() const {
  if (ended_.empty()) return std::nullopt;
  Result result = result_of(ended_.front());
  for (size_t i = 1; i < ended_.size(); ++i) result.runners_up.push_back(result_of(ended_[i]));
  return result;
}

}  // namespace tolka::decode
