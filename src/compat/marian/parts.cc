#include "compat/marian/parts.h"

#include <algorithm>
#include <cmath>

#include "api/translation/joining.h"

namespace tolka::compat::marian {
namespace {

decode::Result joined(const std::vector<Part>& parts, const std::vector<size_t>& ranks,
                      const model::SearchOptions& search, size_t members) {
  size_t sources = 1;
  for (const Part& part : parts) sources += part.source_length - 1;
  decode::Result whole;
  whole.member_scores.resize(members);
  size_t offset = 0;
  float inner_ends = 0;
  for (const Part& part : parts) {
    const decode::Result& result = part.hypotheses[ranks[&part - parts.data()]];
    const size_t rows = &part == &parts.back() ? result.token_scores.size() : result.tokens.size();
    whole.tokens.insert(whole.tokens.end(), result.tokens.begin(), result.tokens.end());
    whole.token_scores.insert(whole.token_scores.end(), result.token_scores.begin(),
                              result.token_scores.begin() + rows);
    if (rows < result.token_scores.size()) inner_ends += result.token_scores.back();
    whole.log_probability += result.log_probability;
    for (size_t i = 0; i < result.member_scores.size(); ++i)
      whole.member_scores[i] += result.member_scores[i];
    for (size_t row = 0; search.alignments && row < rows; ++row) {
      const float* own = &result.alignments[row * part.source_length];
      whole.alignments.resize(whole.alignments.size() + sources);
      std::copy_n(own, part.source_length - 1, whole.alignments.end() - sources + offset);
      whole.alignments.back() = own[part.source_length - 1];
    }
    offset += part.source_length - 1;
  }
  if (parts.empty()) {
    whole.token_scores = {0};
    whole.alignments = {1};
  }
  whole.token_scores.back() += inner_ends;
  const auto length = static_cast<float>(whole.token_scores.size());
  whole.score =
      (whole.log_probability - search.finish.word_penalty * length) / std::pow(length, search.length_penalty);
  return whole;
}

}  // namespace

std::vector<decode::Result> join_parts(const std::vector<Part>& parts, const model::SearchOptions& search,
                                       size_t members) {
  std::vector<std::vector<double>> scores(parts.size());
  for (size_t i = 0; i < parts.size(); ++i) {
    for (const decode::Result& result : parts[i].hypotheses) scores[i].push_back(result.score);
  }
  std::vector<decode::Result> results;
  for (const std::vector<size_t>& ranks : api::combine(scores, /*is_by_score=*/true))
    results.push_back(joined(parts, ranks, search, members));
  std::stable_sort(results.begin(), results.end(),
                   [](const auto& a, const auto& b) { return a.score > b.score; });
  // A search that found too few hypotheses repeats its last, since readers count on the number of lines.
  results.resize(search.hypotheses, decode::Result(results.back()));
  return results;
}

}  // namespace tolka::compat::marian
