#include "compat/marian/details.h"

#include <fmt/ranges.h>

#include <algorithm>

#include "compat/marian/words.h"

namespace tolka::compat::marian {

Details::Details(const Settings& settings) : has_word_scores_(settings.flag("word-scores")) {
  const std::string key = "alignment";
  const std::string word = lower_case(settings.text(key));
  if (word.empty() || word == "false") return;
  const double threshold =
      word == "hard" || word == "true" || word == "soft" ? 1 : number_of(word).value_or(0);
  if (threshold <= 0 || threshold > 1)
    settings.refuse(key, "must be hard, soft, or a number above 0 and up to 1");
  form_ = word == "soft" ? Form::kSoft : threshold == 1 ? Form::kHard : Form::kThreshold;
  threshold_ = static_cast<float>(threshold);
}

std::string Details::alignment(const decode::Result& result) const {
  const size_t targets = result.token_scores.size();
  const size_t sources = result.alignments.size() / targets;
  std::vector<std::string> items;
  std::vector<std::pair<size_t, size_t>> links;
  for (size_t target = 0; target < targets; ++target) {
    const float* row = &result.alignments[target * sources];
    if (form_ == Form::kSoft) items.push_back(fmt::format("{:g}", fmt::join(row, row + sources, ",")));
    if (form_ == Form::kHard) links.emplace_back(std::max_element(row, row + sources) - row, target);
    for (size_t source = 0; form_ == Form::kThreshold && source < sources; ++source) {
      if (row[source] > threshold_) links.emplace_back(source, target);
    }
  }
  std::sort(links.begin(), links.end());
  for (const auto& [source, target] : links) items.push_back(fmt::format("{}-{}", source, target));
  return fmt::format("{}", fmt::join(items, " "));
}

std::string Details::of(const decode::Result& result) const {
  std::string text = has_alignment() ? " ||| " + alignment(result) : "";
  if (has_word_scores_) text += fmt::format(" ||| WordScores= {:.5f}", fmt::join(result.token_scores, " "));
  return text;
}

}  // namespace tolka::compat::marian
