#include "train/hellaswag_evaluation.h"

#include <algorithm>

#include "core/error.h"

namespace tolka::train {

HellaSwagEvaluation::HellaSwagEvaluation(const std::vector<corpus::HellaSwagItem>& items, int positions) {
  const auto room = static_cast<size_t>(positions);
  Index shortened = 0;
  for (const corpus::HellaSwagItem& item : items) {
    answers_.push_back(item.answer);
    for (std::vector<int> ending : item.endings) {
      if (item.context.size() + ending.size() > room + 1) ++shortened;
      ending.resize(std::min(ending.size(), room));
      const auto kept = static_cast<Index>(std::min(item.context.size(), room + 1 - ending.size()));
      endings_.push_back(
          {{item.context.end() - kept, item.context.end()}, decode::ScoreTask{std::move(ending)}});
    }
  }
  if (shortened > 0)
    remark_ =
        fmt::format("{} of HellaSwag's endings are shortened to fit {} positions", shortened, positions);
}

Index HellaSwagEvaluation::count_right(decode::Scheduler& scheduler) const {
  const std::vector<decode::Result> scores = scheduler.run_together(endings_);
  Index right = 0;
  for (size_t item = 0; item < answers_.size(); ++item) {
    std::array<double, 4> means{};
    for (size_t i = 0; i < means.size(); ++i)
      means[i] = scores[4 * item + i].log_probability /
                 static_cast<double>(endings_[4 * item + i].scoring().target.size());
    if (std::max_element(means.begin(), means.end()) - means.begin() == answers_[item]) ++right;
  }
  return right;
}

}  // namespace tolka::train
