#include "compat/marian/parts.h"

#include <algorithm>
#include <cmath>

namespace tolka::compat::marian {
namespace {

// A search that found too few hypotheses repeats its last, since readers count on the number of lines.
const decode::Result& at_rank(const Part& part, size_t rank) {
  return part.hypotheses[std::min(rank, part.hypotheses.size() - 1)];
}

decode::Result join_rank(const std::vector<Part>& parts, size_t rank, const model::SearchOptions& search,
                         size_t members) {
  size_t sources = 1;
  for (const Part& part : parts) sources += part.source_length - 1;
  decode::Result whole;
  whole.member_scores.resize(members);
  size_t offset = 0;
  float inner_ends = 0;
  for (const Part& part : parts) {
    const decode::Result& result = at_rank(part, rank);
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
  std::vector<decode::Result> results;
  results.reserve(search.hypotheses);
  for (int rank = 0; rank < search.hypotheses; ++rank)
    results.push_back(join_rank(parts, rank, search, members));
  std::stable_sort(results.begin(), results.end(),
                   [](const auto& a, const auto& b) { return a.score > b.score; });
  return results;
}

}  // namespace tolka::compat::marian
